// A recurrent layer on the GEMM engine.
//
// The input's product does not depend on the state, so it is one tall product for as many time
// steps as the cache holds. Each step then adds the state's product to its rows of that, as the
// epilogue's residual, and the cell turns them into the next state.
//
// A stream is one direction of one block of sequences. Streams never meet, so where there are
// enough a thread takes one from its first step to its last. Otherwise threads share the hidden
// units of each, and meet after every product.
#include "operators/recurrent.h"

#include <algorithm>
#include <cstring>

#include "core/check.h"
#include "operators/panel_sweep.h"

namespace tilework {
namespace {

constexpr Index kFloat = sizeof(float);
constexpr Index kWidestVector = 16;

// Some gates' products with the state, and the part of the cell that follows.
struct Phase {
  Range gates;
  CellStage stage;
};

struct Cell {
  Index gates;
  Index states;
  std::vector<Phase> phases;
  bool splits_last_gate = false; // Its product with the state is not added, but follows the gates.

  Index slots() const { return gates + Index{splits_last_gate}; }
};

Cell cell_of(CellKind kind) {
  switch (kind) {
  case CellKind::gru:
    return {3, 1, {{{0, 2}, CellStage::gru_reset}, {{2, 3}, CellStage::gru_blend}}};
  case CellKind::gru_linear_before_reset:
    return {3, 1, {{{0, 3}, CellStage::gru_whole}}, true};
  case CellKind::rnn:
    return {1, 1, {{{0, 1}, CellStage::rnn}}};
  case CellKind::lstm:
  default:
    return {4, 2, {{{0, 4}, CellStage::lstm}}};
  }
}

// One of the two products: rows of A in a stream's buffers, times the matrices of its gates.
class GateProduct {
public:
  GateProduct(const Cpu& cpu, const GemmKernel& kernel, WeightsPtr weights, Index rows,
              Footprint& footprint)
      : weights_(std::move(weights)), kernel_(&kernel), rows_(rows),
        depth_(round_up(weights_->depth(), kernel.b.kr)), stride_(staggered(depth_, kernel.a_type)),
        sweep_(cpu, kernel, 1, depth_, rows), weights_at_(weights_->declare(footprint)),
        table_at_(footprint.scratch.add(rows * Index{sizeof(void*)})),
        packed_at_(footprint.scratch.add(sweep_.packed_rows_bytes())),
        sums_at_(footprint.scratch.add(sweep_.sums_bytes())) {
    require(&weights_->format() == &kernel.b, "the weights are packed for this kernel");
  }

  const Weights& weights() const { return *weights_; }
  const std::byte* prepare(const Memory& memory) const {
    return weights_->prepare(memory, weights_at_);
  }

  // They must start as zeros, which pad each row.
  Index a_bytes() const { return checked_product(rows_, stride_, size_of(kernel_->a_type)); }
  Destination a(std::byte* buffer) const { return {buffer, kernel_->a_type, stride_}; }

  RowTable ready(const Destination& a, Index rows, std::byte* scratch) const {
    auto* table = reinterpret_cast<const void**>(scratch + table_at_);
    for (Index row = 0; row < rows; ++row) {
      table[row] = offset(a, row, 0).data;
    }
    return sweep_.prepare(table, rows_, rows, scratch + packed_at_);
  }

  void multiply(const RowTable& a, Index rows, const std::byte* packed, Index matrix, Range panels,
                bool backwards, const Epilogue& epilogue, std::byte* scratch) const {
    const Index at_once = strip_panels(kernel_->mr, rows);
    const Index strips = ceil_div(panels.size(), at_once);
    const Index nr = kernel_->b.nr;
    const Index stride = weights_->panel_offset(0, 1);
    for (Index i = 0; i < strips; ++i) {
      const Index panel = panels.begin + (backwards ? strips - 1 - i : i) * at_once;
      const Index end = lesser(lesser(panel + at_once, panels.end) * nr, weights_->cols());
      const std::byte* data = packed + weights_->panel_offset(matrix, panel);
      const std::byte* next =
          i + 1 == strips ? data : data + (backwards ? -1 : 1) * at_once * stride;
      sweep_.multiply(a, {0, rows}, {data, stride, panel * nr, end - panel * nr}, {next}, epilogue,
                      scratch + sums_at_);
    }
  }

private:
  WeightsPtr weights_;
  const GemmKernel* kernel_;
  Index rows_;
  Index depth_;
  Index stride_;
  PanelSweep sweep_;
  Index weights_at_;
  Index table_at_; // Offsets in a thread's scratch.
  Index packed_at_;
  Index sums_at_;
};

// How the work is cut.
struct Partition {
  Partition(const Cpu& cpu, const GemmKernel& kernel, const RecurrentLayer& layer, const View& x) {
    constexpr Index kTallestBlock = 64;
    constexpr Index kChunkRows = 192;
    // Below this, a thread's share of a step would not pay for the meeting after it.
    constexpr Index kLeastSharedBytes = 96 << 10;
    const Index directions = std::ssize(layer.directions);
    const Index batch = x.extent(1);
    const Index wanted = lesser(ceil_div(cpu.threads, directions), batch / kernel.mr);
    blocks = greater(ceil_div(batch, kTallestBlock), wanted);
    block_rows = ceil_div(batch, blocks);
    chunk_steps = std::clamp<Index>(kChunkRows / block_rows, 1, greater(x.extent(0), 1));
    streams = directions * blocks;
    const Index step_bytes = layer.hidden_weights->bytes() / directions * ceil_div(block_rows, 2);
    parts = std::clamp<Index>(lesser(cpu.threads / streams, step_bytes / kLeastSharedBytes), 1,
                              layer.hidden_weights->panels());
  }

  Index blocks; // Of sequences.
  Index block_rows;
  Index chunk_steps; // Those of one product of the input.
  Index streams;
  Index parts; // Of the hidden units.
};

class Recurrent final : public ProductOperator {
public:
  Recurrent(const Cpu& cpu, const GemmKernel& kernel, const RecurrentLayer& layer,
            const RecurrentTensors& tensors)
      : ProductOperator(cpu, kernel.hooks), layer_(layer), tensors_(tensors),
        cell_(cell_of(layer.cell)), cut_(cpu, kernel, layer, tensors.x),
        units_(layer.hidden_weights->cols()), unit_stride_(round_up(units_, kWidestVector)),
        gates_stride_(staggered(cell_.slots() * unit_stride_, DType::float32)),
        of_input_(cpu, kernel, layer.input_weights, cut_.chunk_steps * cut_.block_rows, footprint_),
        of_state_(cpu, kernel, layer.hidden_weights, cut_.block_rows, footprint_) {
    footprint_.reads(tensors.x);
    for (const auto& operand : {layer.bias, layer.peepholes, tensors.lengths}) {
      if (operand) {
        footprint_.reads(*operand, true);
      }
    }
    for (Index state = 0; state < cell_.states; ++state) {
      if (const auto& initial = tensors.initial[state]) {
        footprint_.reads(*initial);
      }
      footprint_.writes(tensors.last[state]);
    }
    if (tensors.y.elements != 0) {
      footprint_.writes(tensors.y);
    }

    Regions buffers;
    inputs_at_ = buffers.add(of_input_.a_bytes());
    for (Index& place : operands_at_) {
      place = buffers.add(of_state_.a_bytes());
    }
    for (Index& place : states_at_) {
      place = buffers.add(checked_product(cut_.block_rows, unit_stride_, kFloat));
    }
    gates_at_ =
        buffers.add(checked_product(cut_.chunk_steps, cut_.block_rows, gates_stride_, kFloat));
    stream_bytes_ = buffers.bytes();
    buffers_at_ = cut_.parts == 1
                      ? footprint_.scratch.add(stream_bytes_)
                      : footprint_.workspace.add(checked_product(cut_.streams, stream_bytes_));
  }

  void run(const Memory& memory) const override {
    check_lengths(memory);
    const Packed packed{of_input_.prepare(memory), of_state_.prepare(memory)};
    const auto task_at = [&](Index number, std::byte* buffers, std::byte* scratch) {
      const Index stream = number / cut_.parts;
      const Index part = number % cut_.parts;
      const Index nr = of_state_.weights().format().nr;
      const Range panels = share(of_state_.weights().panels(), cut_.parts, part);
      return Task{memory,
                  packed,
                  buffers,
                  scratch,
                  stream / cut_.blocks,
                  share(tensors_.x.extent(1), cut_.blocks, stream % cut_.blocks),
                  part,
                  panels,
                  {panels.begin * nr, lesser(panels.end * nr, units_)}};
    };
    if (cut_.parts == 1) {
      run_in_parallel(cpu_.threads, cut_.streams, [&](Tasks& tasks) {
        while (const auto stream = tasks.claim()) {
          const Task task =
              task_at(*stream, memory.scratch(tasks) + buffers_at_, memory.scratch(tasks));
          unroll([&](Work work) { tasks.cancelled() ? void() : work(task); });
        }
      });
      return;
    }
    unroll([&](Work work) {
      run_in_parallel(cpu_.threads, cut_.streams * cut_.parts, [&](Tasks& tasks) {
        while (const auto number = tasks.claim()) {
          std::byte* buffers =
              memory.workspace + buffers_at_ + *number / cut_.parts * stream_bytes_;
          work(task_at(*number, buffers, memory.scratch(tasks)));
        }
      });
    });
  }

private:
  struct Packed {
    const std::byte* of_input;
    const std::byte* of_state;
  };

  // One part of one stream.
  struct Task {
    const Memory& memory;
    Packed packed;
    std::byte* buffers; // The stream's.
    std::byte* scratch; // The thread's.
    Index direction;
    Range sequences;
    Index part;
    Range panels;
    Range units;
  };

  using Work = FunctionRef<void(const Task&)>;

  // `everywhere` has some work done for all parts of the streams that the caller has taken.
  void unroll(FunctionRef<void(Work)> everywhere) const {
    everywhere([&](const Task& task) { start(task); });
    for (Index first = 0; first < tensors_.x.extent(0); first += cut_.chunk_steps) {
      const Range steps{first, lesser(first + cut_.chunk_steps, tensors_.x.extent(0))};
      everywhere([&](const Task& task) { copy_inputs(task, steps); });
      everywhere([&](const Task& task) { multiply_inputs(task, steps); });
      for (Index step = steps.begin; step < steps.end; ++step) {
        for (const Phase& phase : cell_.phases) {
          everywhere([&](const Task& task) {
            multiply_state(task, step, phase);
            update_state(task, step, phase);
          });
        }
      }
    }
    everywhere([&](const Task& task) { finish(task); });
  }

  void check_lengths(const Memory& memory) const {
    for (Index sequence = 0; sequence < tensors_.x.extent(1); ++sequence) {
      if (const Index steps = stated_length(memory, sequence);
          steps < 0 || steps > tensors_.x.extent(0)) {
        throw InputError(layer_.label + ": expected lengths from 0 to " +
                         std::to_string(tensors_.x.extent(0)));
      }
    }
  }

  Index stated_length(const Memory& memory, Index sequence) const {
    return tensors_.lengths
               ? reinterpret_cast<const std::int64_t*>(memory[*tensors_.lengths])[sequence]
               : tensors_.x.extent(0);
  }

  // Where a sequence is at this step, and whether that is within its length.
  std::pair<Index, bool> time_of(const Task& task, Index row, Index step) const {
    const Index length =
        lesser(stated_length(task.memory, task.sequences.begin + row), tensors_.x.extent(0));
    const bool within = step < length;
    return {within && layer_.directions[task.direction].reverse ? length - 1 - step : step, within};
  }

  float* floats(const Task& task, Index place) const {
    return reinterpret_cast<float*>(task.buffers + place);
  }
  float* state(const Task& task, Index which, Index row) const {
    return floats(task, states_at_[which]) + row * unit_stride_ + task.units.begin;
  }
  float* gates(const Task& task, Index step) const {
    return floats(task, gates_at_) +
           step % cut_.chunk_steps * task.sequences.size() * gates_stride_;
  }
  // The state as a product reads it. One phase writes the next one's, while other threads read its
  // own.
  Destination operand(const Task& task, Index step, const Phase& phase, Index later = 0) const {
    const Index turn = step * std::ssize(cell_.phases) + (&phase - cell_.phases.data()) + later;
    return of_state_.a(task.buffers + operands_at_[turn % 2]);
  }
  const float* bias(const Task& task, Index gate) const {
    return layer_.bias ? reinterpret_cast<const float*>(task.memory[*layer_.bias]) +
                             (task.direction * 2 * cell_.gates + gate) * units_
                       : nullptr;
  }
  // In a tensor whose last axes are (directions, batch, hidden units).
  static Index place_in(const View& view, const Task& task) {
    return task.direction * view.stride(-3) + task.sequences.begin * view.stride(-2) +
           task.units.begin * view.stride(-1);
  }

  // One part does it for all, since it zeroes what lies between their units.
  void start(Task task) const {
    if (task.part != 0) {
      return;
    }
    task.units = {0, units_};
    std::memset(task.buffers, 0, gates_at_);
    for (Index which = 0; which < cell_.states; ++which) {
      if (const auto& initial = tensors_.initial[which]) {
        cpu_.kernels->copy(task.memory.source(*initial, place_in(*initial, task),
                                              initial->stride(-2), initial->stride(-1)),
                           {state(task, which, 0), DType::float32, unit_stride_},
                           task.sequences.size(), units_);
      }
    }
    cpu_.kernels->copy({state(task, 0, 0), DType::float32, unit_stride_},
                       operand(task, 0, cell_.phases[0]), task.sequences.size(), units_);
  }

  void copy_inputs(const Task& task, Range steps) const {
    const View& x = tensors_.x;
    const Index height = task.sequences.size();
    const Range rows = share(steps.size() * height, cut_.parts, task.part);
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Index time = time_of(task, row % height, steps.begin + row / height).first;
      const Index at = time * x.stride(0) + (task.sequences.begin + row % height) * x.stride(1);
      cpu_.kernels->copy(task.memory.source(x, at, 0, x.stride(2)),
                         offset(of_input_.a(task.buffers + inputs_at_), row, 0), 1, x.extent(2));
    }
  }

  void multiply_inputs(const Task& task, Range steps) const {
    const Index rows = steps.size() * task.sequences.size();
    const RowTable a = of_input_.ready(of_input_.a(task.buffers + inputs_at_), rows, task.scratch);
    for (Index gate = 0; gate < cell_.gates; ++gate) {
      Epilogue epilogue;
      epilogue.bias = bias(task, gate);
      epilogue.out = {gates(task, 0) + gate * unit_stride_, DType::float32, gates_stride_};
      of_input_.multiply(a, rows, task.packed.of_input, task.direction * cell_.gates + gate,
                         task.panels, false, epilogue, task.scratch);
    }
  }

  // Every other step goes through the weights backwards, and starts on those still in the cache.
  void multiply_state(const Task& task, Index step, const Phase& phase) const {
    const Index rows = task.sequences.size();
    const bool backwards = step % 2 != 0;
    const RowTable a = of_state_.ready(operand(task, step, phase), rows, task.scratch);
    for (Index i = 0; i < phase.gates.size(); ++i) {
      const Index gate = backwards ? phase.gates.end - 1 - i : phase.gates.begin + i;
      float* sums = gates(task, step) + gate * unit_stride_;
      Epilogue epilogue;
      epilogue.bias = bias(task, cell_.gates + gate);
      if (cell_.splits_last_gate && gate + 1 == cell_.gates) {
        sums += unit_stride_;
      } else {
        epilogue.residual = {sums, DType::float32, gates_stride_};
      }
      epilogue.out = {sums, DType::float32, gates_stride_};
      of_state_.multiply(a, rows, task.packed.of_state, task.direction * cell_.gates + gate,
                         task.panels, backwards, epilogue, task.scratch);
    }
  }

  // Past its length, a sequence keeps its state and gives zeros.
  void update_state(const Task& task, Index step, const Phase& phase) const {
    const View& y = tensors_.y;
    const float* peepholes = nullptr;
    if (layer_.peepholes) {
      peepholes = reinterpret_cast<const float*>(task.memory[*layer_.peepholes]) +
                  task.direction * 3 * units_ + task.units.begin;
    }
    for (Index row = 0; row < task.sequences.size(); ++row) {
      const auto [time, within] = time_of(task, row, step);
      const CellRow cell{
          .rules = &layer_.directions[task.direction].rules,
          .count = task.units.size(),
          .gates = gates(task, step) + row * gates_stride_ + task.units.begin,
          .gate_stride = unit_stride_,
          .hidden = state(task, 0, row),
          .memory = state(task, 1, row),
          .peepholes = peepholes,
          .peephole_stride = units_,
      };
      const Destination result =
          task.memory.destination(y, time * y.stride(0) + row * y.stride(2) + place_in(y, task), 0);
      if (!within) {
        std::memset(result.data, 0, cell.count * size_of(y.type));
        continue;
      }
      cpu_.kernels->copy({cpu_.kernels->cell(phase.stage, cell)},
                         offset(operand(task, step, phase, 1), row, task.units.begin), 1,
                         cell.count);
      if (&phase == &cell_.phases.back()) {
        cpu_.kernels->copy({cell.hidden}, result, 1, cell.count);
      }
    }
  }

  // A sequence whose length is given as 0 ends in zeros, as in ONNX Runtime.
  void finish(const Task& task) const {
    for (Index which = 0; which < cell_.states; ++which) {
      const View& last = tensors_.last[which];
      for (Index row = 0; row < task.sequences.size(); ++row) {
        if (tensors_.lengths && !time_of(task, row, 0).second) {
          std::fill_n(state(task, which, row), task.units.size(), 0.0F);
        }
      }
      cpu_.kernels->copy({state(task, which, 0), DType::float32, unit_stride_},
                         task.memory.destination(last, place_in(last, task), last.stride(-2)),
                         task.sequences.size(), task.units.size());
    }
  }

  RecurrentLayer layer_;
  RecurrentTensors tensors_;
  Cell cell_;
  Partition cut_;
  Index units_;
  Index unit_stride_;
  Index gates_stride_;
  GateProduct of_input_;
  GateProduct of_state_;
  Index inputs_at_ = 0; // Offsets in a stream's buffers.
  std::array<Index, 2> operands_at_{};
  std::array<Index, 2> states_at_{};
  Index gates_at_ = 0;
  Index stream_bytes_ = 0;
  Index buffers_at_ = 0; // In the workspace if threads share a stream, or else in the scratch.
};

void check_shapes(const GemmKernel& kernel, const RecurrentLayer& layer,
                  const RecurrentTensors& tensors) {
  const auto& [x, lengths, initial, y, last] = tensors;
  require(layer.input_weights && layer.hidden_weights && kernel.sum_type == DType::float32,
          "a recurrent layer multiplies floats");
  const Cell cell = cell_of(layer.cell);
  const Index directions = std::ssize(layer.directions);
  const Index units = layer.hidden_weights->cols();
  require(x.rank() == 3 && x.extent(1) > 0 && x.extent(2) > 0 && directions > 0 && units > 0,
          "there are sequences, features and hidden units");
  const auto maps = [&](const Weights& weights, Index depth) {
    return weights.batches() == directions * cell.gates && weights.depth() == depth &&
           weights.cols() == units;
  };
  require(maps(*layer.input_weights, x.extent(2)) && maps(*layer.hidden_weights, units),
          "each gate of each direction has its matrices");
  const auto is_dense = [](const std::optional<View>& view, DType type, const Dims& shape) {
    return !view || (view->type == type && view->shape == shape && view->is_standard());
  };
  require(is_dense(layer.bias, DType::float32, {directions, 2 * cell.gates * units}) &&
              is_dense(layer.peepholes, DType::float32, {directions, 3 * units}) &&
              is_dense(lengths, DType::int64, {x.extent(1)}),
          "the biases, peepholes and lengths are dense");
  const Dims state{directions, x.extent(1), units};
  require(y.shape == Dims{x.extent(0), directions, x.extent(1), units} && y.dense_rows() &&
              std::ssize(initial) == cell.states && std::ssize(last) == cell.states &&
              std::ranges::all_of(
                  initial, [&](const auto& view) { return !view || view->shape == state; }) &&
              std::ranges::all_of(
                  last, [&](const View& view) { return view.shape == state && view.dense_rows(); }),
          "the results and the states have a row of hidden units for each sequence");
}

} // namespace

OperatorPtr make_recurrent(const Cpu& cpu, const GemmKernel& kernel, const RecurrentLayer& layer,
                           const RecurrentTensors& tensors) {
  check_shapes(kernel, layer, tensors);
  return std::make_shared<Recurrent>(cpu, kernel, layer, tensors);
}

} // namespace tilework
