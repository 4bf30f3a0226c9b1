#include "kernels/epilogue.h"

#include "kernels/activation.h"
#include "kernels/rows.h"

namespace tilework::TW_ISA {

void finish_spilled(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                    Index row, Index col) {
  for (Index v = 0; v * kLanes < cols; ++v) {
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

  with_activation(epilogue.activation, [&](auto activate) {
    for (Index i = 0; i < rows * vectors; ++i) {
      sums[i] = activate(sums[i]);
    }
  });

  write_vectors(offset(epilogue.out, row, col), rows, cols,
                [&](Index r, Index v) { return sums[r * vectors + v]; });
}

} // namespace tilework::TW_ISA
