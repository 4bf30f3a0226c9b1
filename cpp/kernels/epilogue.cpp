#include "kernels/epilogue.h"

#include "kernels/activation.h"
#include "kernels/rows.h"

namespace tilework::TW_ISA {
namespace {

template <int N, class Read, class Activate, class Write>
TW_INLINE void activate_in_step(Index first, Read read, Activate activate, Write write) {
  Lockstep<N> x;
  TW_UNROLL
  for (int i = 0; i < N; ++i) {
    x.vectors[i] = read(first + i);
  }
  x = activate(x);
  TW_UNROLL
  for (int i = 0; i < N; ++i) {
    write(first + i, x.vectors[i]);
  }
}

// Calls write(i, activate(read(i))) for each i below `count`. Most tiles are 4 to 8 high.
template <class Read, class Activate, class Write>
TW_INLINE void activate_all(Index count, Read read, Activate activate, Write write) {
  Index i = 0;
  if constexpr (requires(Lockstep<4> x) { activate(x); }) {
    for (; i + 6 <= count && i + 8 != count; i += 6) {
      activate_in_step<6>(i, read, activate, write);
    }
    if (i + 5 == count) {
      return activate_in_step<5>(i, read, activate, write);
    }
    for (; i + 4 <= count; i += 4) {
      activate_in_step<4>(i, read, activate, write);
    }
  }
  for (; i < count; ++i) {
    write(i, activate(read(i)));
  }
}

// The common case, in one pass: whole vectors of floats, with no residual or ramp.
template <class T>
void finish_columns(const Vec* sums, Index vectors, Index rows, Index cols,
                    const Epilogue& epilogue, Index row, Index col) {
  const Index stride = epilogue.out.row_stride;
  T* corner = static_cast<T*>(epilogue.out.data) + row * stride + col;
  with_activation(epilogue.activation, [&](auto activate) TW_INLINE_LAMBDA {
    for (Index v = 0; v * kLanes < cols; ++v) {
      const ColumnTerms terms = column_terms(epilogue, col + v * kLanes, kLanes);
      activate_all(
          rows, [=](Index r) { return fma(sums[r * vectors + v], terms.scale, terms.bias); },
          activate, [=](Index r, Vec x) { store(corner + r * stride + v * kLanes, x); });
    }
  });
}

} // namespace

void finish_spilled(Vec* sums, Index vectors, Index rows, Index cols, const Epilogue& epilogue,
                    Index row, Index col) {
  const bool has_terms =
      epilogue.alpha != 1 || epilogue.scale != nullptr || epilogue.bias != nullptr;
  if (has_terms && rows > 1 && epilogue.residual.data == nullptr && epilogue.ramp == nullptr &&
      is_vector_float(epilogue.out.type) && cols % kLanes == 0) {
    with_type(epilogue.out.type, [&]<class T>(T) {
      finish_columns<T>(sums, vectors, rows, cols, epilogue, row, col);
    });
    return;
  }

  for (Index v = 0; has_terms && v * kLanes < cols; ++v) {
    const ColumnTerms terms = column_terms(epilogue, col + v * kLanes, cols - v * kLanes);
    for (Index r = 0; r < rows; ++r) {
      sums[r * vectors + v] = fma(sums[r * vectors + v], terms.scale, terms.bias);
    }
  }

  if (is_byte(epilogue.rounding.type)) {
    const Rounder round(epilogue.rounding);
    for (Index i = 0; i < rows * vectors; ++i) {
      sums[i] = round(sums[i]);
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
      activate_all(
          rows * vectors, [=](Index i) { return sums[i]; }, activate,
          [=](Index i, Vec x) { sums[i] = x; });
    });
  }

  for (Index v = 0; epilogue.ramp != nullptr && v * kLanes < cols; ++v) {
    const Ramp ramp(epilogue, col + v * kLanes, cols - v * kLanes);
    for (Index r = 0; r < rows; ++r) {
      sums[r * vectors + v] = ramp(sums[r * vectors + v]);
    }
  }

  write_vectors(offset(epilogue.out, row, col), rows, cols,
                [&](Index r, Index v) { return sums[r * vectors + v]; });
}

void activate_into(const Vec* values, void* const* places, Index count, const Epilogue& epilogue) {
  with_type(epilogue.out.type, [&]<class T>(T) {
    with_activation(epilogue.activation, [&](auto activate) TW_INLINE_LAMBDA {
      activate_all(
          count, [=](Index i) { return values[i]; }, activate,
          [=](Index i, Vec x) { store(static_cast<T*>(places[i]), x); });
    });
  });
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
