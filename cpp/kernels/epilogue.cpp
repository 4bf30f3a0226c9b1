#include "kernels/epilogue.h"

#include "kernels/activation.h"
#include "kernels/rows.h"

namespace tilework::TW_ISA {

void finish_spilled(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                    Index row, Index col) {
  const bool has_terms =
      epilogue.alpha != 1 || epilogue.scale != nullptr || epilogue.bias != nullptr;
  for (Index v = 0; has_terms && v * kLanes < cols; ++v) {
    const ColumnTerms terms = column_terms(epilogue, col + v * kLanes, cols - v * kLanes);
    for (Index r = 0; r < rows; ++r) {
      sums[r * vectors + v] = fma(sums[r * vectors + v], terms.scale, terms.bias);
    }
  }

  if (epilogue.residual.data != nullptr) {
    const Vec beta = splat(epilogue.beta);
    read_vectors(offset(epilogue.residual, row, col), rows, cols, [&](Index r, Index v, Vec x) {
      sums[r * vectors + v] = fma(beta, x, sums[r * vectors + v]);
    });
  }

  if (const auto [kind, most, least] = epilogue.activation;
      kind != ActivationKind::clamp || most != kInfinity || least != -kInfinity) {
    with_activation(epilogue.activation, [&](auto activate) {
      for (Index i = 0; i < rows * vectors; ++i) {
        sums[i] = activate(sums[i]);
      }
    });
  }

  write_vectors(offset(epilogue.out, row, col), rows, cols,
                [&](Index r, Index v) { return sums[r * vectors + v]; });
}

void finish_integers(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                     Index row, Index col) {
  if (epilogue.out.type == DType::int32) {
    for (Index r = 0; r < rows; ++r) {
      __builtin_memcpy(offset(epilogue.out, row + r, col).data, sums + r * vectors,
                       cols * sizeof(std::int32_t));
    }
    return;
  }
  for (Index i = 0; i < rows * vectors; ++i) {
    sums[i] = from_integers(to_bits(sums[i]));
  }
  finish_spilled(sums, vectors, rows, cols, epilogue, row, col);
}

} // namespace tilework::TW_ISA
