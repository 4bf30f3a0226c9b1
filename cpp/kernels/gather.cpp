// Gathers the windows of images into the rows that a microkernel reads.
#include "kernels/runs.h"
#include "kernels/vector_kernels.h"

namespace tilework::TW_ISA {
namespace {

template <class From, class To> struct FloatMover {
  // Calls `body` with a function that moves runs of this length.
  template <class Body> TW_INLINE void with_move(Index count, Body body) const {
    body([=](const From* from, To* to) TW_INLINE_LAMBDA { move_run(from, to, count); });
  }

  TW_INLINE void pad(To* to, Index count) const {
    for (Index i = 0; i < count; i += kLanes) {
      store(to + i, Vec{}, count - i);
    }
  }
};

// Moves bytes to another zero point, in loops that the compiler vectorises.
template <class To> class ByteMover {
public:
  // Flipping its top bit makes a signed byte an unsigned one that is 128 larger.
  TW_INLINE ByteMover(const Source& from, const Destination& to)
      : flip_(from.type == DType::int8 ? 0x80 : 0),
        zero_(static_cast<To>(to.quantization.zero_point)),
        shift_(static_cast<To>(zero_ - from.quantization.zero_point - flip_)) {}

  template <class Body> TW_INLINE void with_move(Index count, Body body) const {
    if (count >= 64) {
      body(move_by<64, true>(count));
    } else if (count > 32) {
      body(move_by<16, true>(count));
    } else if (count >= 16) {
      body(move_by<16, false>(count));
    } else if (count >= 8) {
      body(move_by<8, false>(count));
    } else {
      body(move_by<1, true>(count));
    }
  }

  TW_INLINE void pad(To* to, Index count) const { __builtin_memset(to, zero_, count * sizeof(To)); }

private:
  // The last chunk overlaps the one before. A short run has only those two.
  template <int Chunk, bool kLong> TW_INLINE auto move_by(Index count) const {
    return [flip = flip_, shift = shift_, last = count - Chunk](const std::uint8_t* from, To* to)
               TW_INLINE_LAMBDA {
                 for (Index done = 0; kLong ? done < last : done == 0; done += Chunk) {
                   move_chunk<Chunk>(from + done, to + done, flip, shift);
                 }
                 if (last >= 0) {
                   move_chunk<Chunk>(from + last, to + last, flip, shift);
                 }
               };
  }

  template <int Chunk>
  TW_INLINE static void move_chunk(const std::uint8_t* __restrict from, To* __restrict to,
                                   std::uint8_t flip, To shift) {
#pragma GCC unroll 1
    for (int i = 0; i < Chunk; ++i) {
      to[i] = static_cast<To>(static_cast<std::uint8_t>(from[i] ^ flip) + shift);
    }
  }

  std::uint8_t flip_;
  To zero_; // 0 unless To is a byte.
  To shift_;
};

// Neighbouring windows that lie wholly in the image, as `lines` runs of `line` elements each.
template <class From, class To, class Mover>
void move_windows(const Mover mover, const From* from, Index step, Index line_stride, Index lines,
                  Index line, To* to, Index row_stride, Index count) {
  mover.with_move(line, [=](auto move) TW_INLINE_LAMBDA {
    for (Index p = 0; p < count; ++p) {
      for (Index i = 0; i < lines; ++i) {
        move(from + p * step + i * line_stride, to + p * row_stride + i * line);
      }
    }
  });
}

template <class From, class To, class Mover>
void gather_as(const Windows windows, Range pixels, const Destination destination,
               const Mover mover) {
  const auto& [source, channels, y, x, z] = windows;
  const Index line = x.kernel * channels;
  const Index slice = y.kernel * line;
  const Index depth = z.kernel * slice;
  const bool taps_adjoin = x.dilation == 1 && source.row_stride == channels;
  const Index line_stride = y.dilation * x.input * source.row_stride;
  // Under windows in this range of columns and rows there is no padding.
  const auto interior = [](const WindowAxis& axis) {
    const Index last = axis.input + axis.pad_before - axis.span(1);
    return Range{ceil_div(axis.pad_before, axis.stride), last < 0 ? 0 : last / axis.stride + 1};
  };
  const Range whole_rows = interior(y);
  const Range whole_columns = interior(x);
  // Integer weights are zero past K, so nothing that lies there can reach a sum.
  const auto clear = [&](To* row, bool meets_padding) TW_INLINE_LAMBDA {
    if (meets_padding) {
      mover.pad(row, destination.row_stride);
    } else if constexpr (sizeof(From) > 1) {
      mover.pad(row + depth, destination.row_stride - depth);
    }
  };
  To* row = static_cast<To*>(destination.data);
  PixelCursor at(windows, pixels.begin);
  for (Index p = 0; p < pixels.size(); ++p, at.step(windows), row += destination.row_stride) {
    const Range zs = at.slices.taps;
    const auto input = [&](Index kz, Index ky, Index kx) TW_INLINE_LAMBDA {
      const Index pixel =
          windows.pixel(at.slices.first + (kz - zs.begin) * z.dilation,
                        y.origin(at.row) + ky * y.dilation, x.origin(at.column) + kx * x.dilation);
      return static_cast<const From*>(source.data) + pixel * source.row_stride;
    };
    if (taps_adjoin && whole_rows.contains(at.row) && whole_columns.contains(at.column)) {
      const Index count =
          lesser(lesser(whole_columns.end, x.output) - at.column, pixels.size() - p);
      for (Index i = 0; i < count; ++i) {
        clear(row + i * destination.row_stride, zs.size() != z.kernel);
      }
      for (Index kz = zs.begin; kz < zs.end; ++kz) {
        move_windows(mover, input(kz, 0, 0), x.stride * channels, line_stride, y.kernel, line,
                     row + kz * slice, destination.row_stride, count);
      }
      p += count - 1;
      at.column += count - 1;
      row += (count - 1) * destination.row_stride;
      continue;
    }
    const Range ys = y.taps_within(at.row, 0, y.input);
    const Range xs = x.taps_within(at.column, 0, x.input);
    clear(row, zs.size() * ys.size() * xs.size() != windows.taps());
    for (Index kz = zs.begin; kz < zs.end; ++kz) {
      const Index run = taps_adjoin ? xs.size() : 1;
      for (Index kx = xs.begin; kx < xs.end && ys.size() > 0; kx += run) {
        mover.with_move(run * channels, [&](auto move) TW_INLINE_LAMBDA {
          for (Index ky = ys.begin; ky < ys.end; ++ky) {
            move(input(kz, ky, kx), row + kz * slice + ky * line + kx * channels);
          }
        });
      }
    }
  }
}

template <class To> void gather_bytes(const Windows& windows, Range pixels, const Destination& to) {
  gather_as<std::uint8_t, To>(windows, pixels, to, ByteMover<To>(windows.pixels, to));
}

} // namespace

void gather_windows(const Windows& windows, Range pixels, const Destination& to) {
  if (is_byte(windows.pixels.type)) {
    (is_byte(to.type) ? gather_bytes<std::uint8_t> : gather_bytes<std::int16_t>)(windows, pixels,
                                                                                 to);
    return;
  }
  with_type(windows.pixels.type, [&]<class From>(From) {
    with_type(to.type, [&]<class To>(To) {
      gather_as<From, To>(windows, pixels, to, FloatMover<From, To>{});
    });
  });
}

} // namespace tilework::TW_ISA
