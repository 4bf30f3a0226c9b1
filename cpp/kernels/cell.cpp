// Recurrent cells. Each is a few passes over a row in L1, so that any activations serve, and each
// pass has all the registers.
#include "kernels/activation.h"
#include "kernels/cell_contract.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

template <class Value> TW_INLINE void assign(float* to, Index count, Value value) {
  for (Index i = 0; i < count; i += kLanes) {
    store(to + i, value(i));
  }
}

void activate(const Activation& activation, float clip, const float* from, float* to, Index count) {
  with_activation(activation, [&](auto function) {
    assign(to, count, [=](Index i) TW_INLINE_LAMBDA {
      return function(clamp(load(from + i), splat(-clip), splat(clip)));
    });
  });
}

void lstm(const CellRow& row) {
  const auto& [activations, clip, couples_gates] = *row.rules;
  const Index count = row.count;
  float* const memory = row.memory;
  float* const input = row.gates;
  float* const output = input + row.gate_stride;
  float* const forget = output + row.gate_stride;
  float* const candidate = forget + row.gate_stride;
  const auto open = [&](int number, float* gate) {
    if (row.peepholes != nullptr) {
      const float* weights = row.peepholes + number * row.peephole_stride;
      assign(gate, count, [=](Index i) {
        return fma(load(weights + i, count - i), load(memory + i), load(gate + i));
      });
    }
    activate(row.rules->activations[0], row.rules->clip, gate, gate, count);
  };

  open(0, input);
  if (couples_gates) {
    assign(forget, count, [=](Index i) { return 1.0F - load(input + i); });
  } else {
    open(2, forget);
  }
  activate(activations[1], clip, candidate, candidate, count);
  assign(memory, count, [=](Index i) {
    return fma(load(forget + i), load(memory + i), load(input + i) * load(candidate + i));
  });
  open(1, output);
  activate(activations[2], kInfinity, memory, candidate, count);
  assign(row.hidden, count, [=](Index i) { return load(output + i) * load(candidate + i); });
}

// Leaves the reset gate's product with `scaled` in its place.
float* gru_reset(const CellRow& row, const float* scaled) {
  float* const reset = row.gates + row.gate_stride;
  activate(row.rules->activations[0], row.rules->clip, row.gates, row.gates, row.count);
  activate(row.rules->activations[0], row.rules->clip, reset, reset, row.count);
  assign(reset, row.count, [=](Index i) { return load(reset + i) * load(scaled + i); });
  return reset;
}

void gru_blend(const CellRow& row) {
  float* const hidden = row.hidden;
  const float* const update = row.gates;
  float* const candidate = row.gates + 2 * row.gate_stride;
  activate(row.rules->activations[1], row.rules->clip, candidate, candidate, row.count);
  assign(hidden, row.count, [=](Index i) {
    const auto kept = load(update + i);
    return fma(kept, load(hidden + i), (1.0F - kept) * load(candidate + i));
  });
}

void gru_whole(const CellRow& row) {
  float* const candidate = row.gates + 2 * row.gate_stride;
  const float* const from_state = gru_reset(row, candidate + row.gate_stride);
  assign(candidate, row.count, [=](Index i) { return load(candidate + i) + load(from_state + i); });
  gru_blend(row);
}

} // namespace

const float* cell(CellStage stage, const CellRow& row) {
  switch (stage) {
  case CellStage::lstm:
    lstm(row);
    break;
  case CellStage::gru_reset:
    return gru_reset(row, row.hidden);
  case CellStage::gru_blend:
    gru_blend(row);
    break;
  case CellStage::gru_whole:
    gru_whole(row);
    break;
  case CellStage::rnn:
    activate(row.rules->activations[0], row.rules->clip, row.gates, row.hidden, row.count);
    break;
  }
  return row.hidden;
}

} // namespace tilework::TW_ISA
