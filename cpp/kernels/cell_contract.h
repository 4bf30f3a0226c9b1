// The element-wise half of a recurrent layer's time step: from the gates' sums to the new state.
#pragma once

#include "kernels/contract.h"

namespace tilework {

// Each follows the products that it reads. Gates are in ONNX's order.
enum class CellStage : std::uint8_t {
  lstm,      // Input, output, forget, candidate.
  gru_reset, // Update and reset. It passes on the state with the reset applied.
  gru_blend, // Then the candidate.
  gru_whole, // Update, reset, and the candidate's two products apart: the input's and the state's.
  rnn,
};

struct CellRules {
  Activation activations[3]; // ONNX's f, g and h.
  float clip;                // Of the gates' sums.
  bool couples_gates;        // The forget gate is one less the input gate.
};

// Some of the hidden units of one sequence. All but the peepholes reach to a whole vector.
struct CellRow {
  const CellRules* rules;
  Index count;
  float* gates; // Overwritten.
  Index gate_stride;
  float* hidden;          // Updated in place.
  float* memory;          // An LSTM's cell state, likewise.
  const float* peepholes; // Null, or those of the input, output and forget gates.
  Index peephole_stride;
};

} // namespace tilework
