// LSTM, GRU and RNN layers, as ONNX defines them.
#pragma once

#include "kernels/cell_contract.h"
#include "operators/operators.h"

namespace tilework {

enum class CellKind : std::uint8_t { lstm, gru, gru_linear_before_reset, rnn };

struct RecurrentDirection {
  bool reverse;
  CellRules rules;
};

struct RecurrentLayer {
  CellKind cell;
  std::vector<RecurrentDirection> directions;
  // Each has a matrix for every direction and gate, with a column for each hidden unit.
  WeightsPtr input_weights;
  WeightsPtr hidden_weights;
  // Dense float32, with a row for each direction. The bias holds the input's and then the state's.
  std::optional<View> bias;
  std::optional<View> peepholes;
  std::string label; // For the error that a length out of range raises.
};

// States are (directions, batch, hidden units): the hidden one, and an LSTM's cell state.
struct RecurrentTensors {
  View x;                                   // (time, batch, features)
  std::optional<View> lengths;              // int64, for each sequence.
  std::vector<std::optional<View>> initial; // Zeros if absent.
  View y;                                   // (time, directions, batch, hidden units)
  std::vector<View> last;
};

OperatorPtr make_recurrent(const Cpu& cpu, const GemmKernel& kernel, const RecurrentLayer& layer,
                           const RecurrentTensors& tensors);

} // namespace tilework
