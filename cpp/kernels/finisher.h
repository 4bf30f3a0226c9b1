// How a kernel takes its tiles through the epilogue.
#pragma once

#include "kernels/epilogue.h"

namespace tilework::TW_ISA {

// Calls visit(sum, the place of its vector in `from`, which vector of the row that is).
template <int R, int V, class T, class Visit>
TW_INLINE void visit_rows(Vec (&sums)[R][V], Index rows, T* from, Index stride, Visit visit) {
  TW_UNROLL
  for (int r = 0; r < R; ++r, from = stepped(from, stride)) {
    if (r < rows) {
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        visit(sums[r][v], from + v * kLanes, v);
      }
    }
  }
}

template <int R, int V, class T>
TW_INLINE void store_rows(const Vec (&sums)[R][V], Index rows, T* to, Index stride) {
  TW_UNROLL
  for (int r = 0; r < R; ++r, to = stepped(to, stride)) {
    if (r < rows) {
      TW_UNROLL
      for (int v = 0; v + 1 < V; v += 2) {
        store_pair(to + v * kLanes, sums[r][v], sums[r][v + 1]);
      }
      if constexpr (V % 2 != 0) {
        store(to + (V - 1) * kLanes, sums[r][V - 1]);
      }
    }
  }
}

TW_INLINE Epilogue every_nth_row(Epilogue epilogue, Index first, Index n) {
  epilogue.out = offset(epilogue.out, first, 0);
  epilogue.out.row_stride *= n;
  if (epilogue.residual.data != nullptr) {
    epilogue.residual = offset(epilogue.residual, first, 0);
    epilogue.residual.row_stride *= n;
  }
  return epilogue;
}

// Vectors that lack only their activation. They wait in L1 until there are many: for one tile,
// loading a function's constants and waiting for its long chain would cost as much as its work.
class Backlog {
public:
  // NOLINTNEXTLINE(*-member-init): the arrays are written before they are read.
  TW_INLINE explicit Backlog(const Epilogue& epilogue) : epilogue_(epilogue) {}
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  TW_INLINE ~Backlog() { clear(); }

  TW_INLINE const Epilogue& epilogue() const { return epilogue_; }

  template <int R, int V>
  TW_INLINE void add(const Vec (&sums)[R][V], Index rows, const Destination& corner, Index step) {
    static_assert(R * V <= kMostAtOnce);
    const Index first = count_;
    const Index element = size_of(corner.type);
    auto* row = static_cast<std::byte*>(corner.data);
    TW_UNROLL
    for (int r = 0; r < R; ++r, row = stepped(row, step * corner.row_stride * element)) {
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        values_[first + r * V + v] = sums[r][v];
        places_[first + r * V + v] = row + v * kLanes * element;
      }
    }
    count_ = first + rows * V;
    if (count_ >= kEnough) {
      clear();
    }
  }

private:
  static constexpr Index kEnough = 48;
  static constexpr Index kMostAtOnce = 32;

  TW_INLINE void clear() {
    if (count_ > 0) {
      activate_into(values_, places_, count_, epilogue_);
      count_ = 0;
    }
  }

  Vec values_[kEnough + kMostAtOnce];
  void* places_[kEnough + kMostAtOnce];
  const Epilogue& epilogue_;
  Index count_ = 0;
};

// What a kernel does with quantised values in its registers. It is the smaller for doing less.
enum class Bytes : std::uint8_t { never, writes, adds_and_writes };

// Finishes tiles of V vectors that follow each other down the output, from (row, col) on. It looks
// at the epilogue once for them all: under a shallow product, that costs as much as the sums.
//
// Sums under a clamp, which is most of a network, never leave the registers, if their last vector
// is whole or can be masked. Under another activation, whole vectors join the backlog. The rest
// goes through `finish_spilled`. All give the same bits.
template <int V, Bytes kBytes = Bytes::never> class Finisher {
  static constexpr bool kQuantizes = kBytes != Bytes::never;

public:
  // A tile's rows lie `step` rows of the output apart.
  TW_INLINE Finisher(Backlog& backlog, Index row, Index col, Index cols, Index step = 1)
      : backlog_(backlog), epilogue_(backlog.epilogue()), row_(row), col_(col), cols_(cols),
        step_(step), out_(offset(epilogue_.out, row, col)), residual_(epilogue_.residual),
        route_(route_of(epilogue_, cols)),
        scales_(epilogue_.alpha != 1 || epilogue_.scale != nullptr),
        has_low_(epilogue_.activation.b != -kInfinity),
        has_high_(epilogue_.activation.a != kInfinity) {
    if (residual_.data != nullptr) {
      residual_ = offset(residual_, row, col);
    }
    if (route_ != Route::spilled) {
      TW_UNROLL
      for (int v = 0; v < V; ++v) {
        terms_[v] = column_terms(epilogue_, col + v * kLanes, lanes_of(v));
      }
      if (kQuantizes && is_byte(out_.type)) {
        encode_ = Encoder<std::uint8_t>(epilogue_.out);
        encode_.confine(epilogue_.activation.b, epilogue_.activation.a);
      }
    }
  }

  // Requests the lines that the next tile will touch: they lie too far apart for the hardware.
  template <int R> TW_INLINE void prefetch() const {
    prefetch_rows<R>(out_.data, out_.type, out_.row_stride * step_);
    if (residual_.data != nullptr && residual_.data != out_.data) {
      prefetch_rows<R>(residual_.data, residual_.type, residual_.row_stride * step_);
    }
  }

  // Finishes the first `rows` of the tile, and moves on by as many.
  template <int R> TW_INLINE void operator()(Vec (&sums)[R][V], Index rows = R) {
    if (route_ != Route::spilled) [[likely]] {
      add_terms(sums, rows);
      route_ == Route::registers ? clamp_and_store(sums, rows)
                                 : backlog_.add(sums, rows, out_, step_);
    } else {
      Vec spilled[R * V];
      TW_FOR_TILE(r, R, v, V) {
        spilled[r * V + v] = sums[r][v];
      }
      if (step_ == 1) {
        finish_spilled(spilled, V, rows, cols_, epilogue_, row_, col_);
      } else {
        finish_spilled(spilled, V, rows, cols_, every_nth_row(epilogue_, row_, step_), 0, col_);
      }
    }
    move_to(row_ + rows * step_);
  }

  TW_INLINE void move_to(Index row) {
    out_ = offset(out_, row - row_, 0);
    if (residual_.data != nullptr) {
      residual_ = offset(residual_, row - row_, 0);
    }
    row_ = row;
  }

private:
  enum class Route : std::uint8_t { registers, backlog, spilled };

  TW_INLINE static Route route_of(const Epilogue& epilogue, Index cols) {
    const bool writes_bytes = is_byte(epilogue.out.type);
    if (epilogue.residual.step == 0 || !adds_in_registers(epilogue)) {
      return Route::spilled;
    }
    if (epilogue.activation.kind == ActivationKind::clamp) {
      const bool fits = cols > V * kLanes - (kMaskedAccess ? kLanes : 1);
      return fits && (kQuantizes || !writes_bytes) ? Route::registers : Route::spilled;
    }
    const bool fits = cols == V * kLanes && epilogue.ramp == nullptr;
    return fits && !writes_bytes ? Route::backlog : Route::spilled;
  }

  TW_INLINE bool is_ragged() const { return kMaskedAccess && cols_ < V * kLanes; }
  TW_INLINE Index lanes_of(int v) const {
    return kMaskedAccess && v == V - 1 ? cols_ - v * kLanes : kLanes;
  }

  // Bytes are added only as a quantised network's shortcuts are.
  TW_INLINE static bool adds_in_registers(const Epilogue& epilogue) {
    if (is_byte(epilogue.rounding.type)) {
      return kBytes == Bytes::adds_and_writes && is_byte(epilogue.residual.type);
    }
    return is_vector_float(epilogue.residual.type);
  }

  // By the last lane of each line's worth: if rows are not aligned, the tile beside had the first.
  template <int R>
  TW_INLINE static void prefetch_rows(const void* corner, DType type, Index stride) {
    constexpr int kLineLanes = kCacheLine / sizeof(float);
    constexpr int kLines = ceil_div(V * kLanes, kLineLanes);
    const Index element = size_of(type);
    const Index line_bytes = kLineLanes * element;
    const std::byte* last = static_cast<const std::byte*>(corner) + line_bytes - 1;
    TW_UNROLL
    for (int r = 0; r < R; ++r, last = stepped(last, stride * element)) {
      TW_UNROLL
      for (int line = 0; line < kLines; ++line) {
        prefetch_to_l1(last + line * line_bytes);
      }
    }
  }

  template <int R> TW_INLINE void add_terms(Vec (&sums)[R][V], Index rows) const {
    if (scales_) {
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = fma(sums[r][v], terms_[v].scale, terms_[v].bias);
      }
    } else { // Many cores have adders beside their multipliers.
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] += terms_[v].bias;
      }
    }
    if (residual_.data == nullptr) {
      return;
    }
    const Vec beta = splat(epilogue_.beta);
    const auto add = [&]<class T>(T, auto before) TW_INLINE_LAMBDA {
      const Decoder<T> decode(residual_);
      visit_rows(sums, rows, static_cast<const T*>(residual_.data), residual_.row_stride * step_,
                 [&](Vec& sum, const T* from, int v) TW_INLINE_LAMBDA {
                   const bool is_part = v == V - 1 && is_ragged();
                   sum = fma(beta, is_part ? decode(load(from, lanes_of(v))) : decode.read(from),
                             before(sum));
                 });
    };
    if (kBytes == Bytes::adds_and_writes && is_byte(residual_.type)) {
      const Rounder round(epilogue_.rounding);
      residual_.type == DType::int8 ? add(std::int8_t{}, round) : add(std::uint8_t{}, round);
    } else {
      with_type(residual_.type, [&](auto type) TW_INLINE_LAMBDA {
        add(type, [](Vec sum) TW_INLINE_LAMBDA { return sum; });
      });
    }
  }

  template <int R> TW_INLINE void clamp_and_store(Vec (&sums)[R][V], Index rows) const {
    if (kQuantizes && is_byte(out_.type)) {
      const Encoder<std::uint8_t> encode = encode_; // Stores of bytes could alias a member.
      auto* to = static_cast<std::uint8_t*>(out_.data);
      if (is_ragged()) [[unlikely]] {
        store_ragged(sums, rows, to, encode);
        return;
      }
      TW_UNROLL
      for (int r = 0; r < R; ++r, to = stepped(to, out_.row_stride * step_)) {
        if (r < rows) {
          encode.write<V>(to, [&](int v) TW_INLINE_LAMBDA { return sums[r][v]; });
        }
      }
      return;
    }
    if (has_low_) {
      const Vec low = splat(epilogue_.activation.b);
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = at_least(sums[r][v], low);
      }
    }
    if (has_high_) {
      const Vec high = splat(epilogue_.activation.a);
      TW_FOR_TILE(r, R, v, V) {
        sums[r][v] = at_most(sums[r][v], high);
      }
    }
    if (epilogue_.ramp != nullptr) [[unlikely]] {
      TW_FOR_TILE(v, V, r, R) {
        sums[r][v] = Ramp(epilogue_, col_ + v * kLanes, lanes_of(v))(sums[r][v]);
      }
    }
    with_type(out_.type, [&]<class T>(T) TW_INLINE_LAMBDA {
      if (is_ragged()) [[unlikely]] {
        store_ragged(sums, rows, static_cast<T*>(out_.data), Encoder<T>(out_));
      } else {
        store_rows(sums, rows, static_cast<T*>(out_.data), out_.row_stride * step_);
      }
    });
  }

  template <int R, class T>
  TW_INLINE void store_ragged(Vec (&sums)[R][V], Index rows, T* corner,
                              const Encoder<T>& encode) const {
    visit_rows(sums, rows, corner, out_.row_stride * step_,
               [&](Vec sum, T* to, int v)
                   TW_INLINE_LAMBDA { store(to, encode(sum), lanes_of(v)); });
  }

  Backlog& backlog_;
  const Epilogue& epilogue_;
  Index row_;
  Index col_;
  Index cols_;
  Index step_;
  Destination out_; // These two start at the next tile.
  Source residual_;
  Route route_;
  bool scales_;
  bool has_low_;
  bool has_high_;
  ColumnTerms terms_[V] = {};
  Encoder<std::uint8_t> encode_ = {};
};

} // namespace tilework::TW_ISA
