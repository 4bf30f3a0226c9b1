// Winograd's F(m x m, r x r): out = A^T [(G g G^T) . (B^T d B)] A.
//
// Each of the three transforms is T X T^T, for a matrix T of TO x FROM that the host derives and
// gives as COEFFICIENTS. Between them, one batched GEMM serves all positions of the tile.
#pragma once

#include "common/window.cl"

typedef FLOAT(STEP) Lanes;

// Zero coefficients cost nothing, since all of this unrolls.
INLINE void transform_line(const Lanes* from, Lanes* to, const int stride) {
  const float t[TO * FROM] = {COEFFICIENTS};
  UNROLL for (int i = 0; i < TO; ++i) {
    Lanes sum = -0.0f;
    UNROLL for (int j = 0; j < FROM; ++j) {
      if (t[i * FROM + j] != 0) {
        sum += t[i * FROM + j] * from[j];
      }
    }
    to[i * stride] = sum;
  }
}

INLINE void transform(Lanes from[FROM][FROM], Lanes to[TO][TO]) {
  Lanes columns[TO][FROM];
  UNROLL for (int y = 0; y < FROM; ++y) { transform_line(from[y], &columns[0][y], FROM); }
  UNROLL for (int x = 0; x < TO; ++x) { transform_line(columns[x], &to[0][x], TO); }
}

// `to` is (positions, items), with STEP lanes an item.
INLINE void store_positions(global float* to, Lanes tile[TO][TO], int items) {
  UNROLL for (int p = 0; p < TO * TO; ++p) {
    STORE_ALIGNED(F32, STEP, to + (p * items + (int)get_global_id(0)) * STEP, tile[p / TO][p % TO]);
  }
}
