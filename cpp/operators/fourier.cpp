#include <algorithm>

#include "core/check.h"
#include "operators/fft.h"
#include "operators/loop_nest.h"
#include "operators/signal.h"

namespace tilework {
namespace {

enum Operand : std::uint8_t { kTo, kFrom };

// As many signals as stay in L1 go through the passes side by side.
Index signals_at_once(Index capacity) { return std::clamp<Index>(1024 / capacity, 1, 16); }

class Fourier final : public CpuOperator {
public:
  Fourier(const Cpu& cpu, Index length, bool inverse, const View& x,
          const std::optional<View>& window, const View& to)
      : CpuOperator(cpu), length_(length), inverse_(inverse), x_(x), window_(window), to_(to),
        fft_(length), signals_(to.shape, to.rank() - 2, {&to.strides, &x.strides}),
        at_once_(lesser(signals_at_once(fft_.capacity()), signals_.turns())),
        part_(checked_product(fft_.capacity(), at_once_)) {
    footprint_.takes_any_type = true;
    footprint_.reads(x);
    footprint_.writes(to);
    footprint_.scratch.add(checked_product(part_, 4, sizeof(double)));
    if (window) {
      footprint_.reads(*window);
      footprint_.workspace.add(length * Index{sizeof(double)});
    }
  }

  void run(const Memory& memory) const override {
    if (window_) {
      copy({memory[*window_], window_->type, window_->stride(0)},
           {memory.workspace, DType::float64, 1}, length_);
    }
    const Index total = signals_.turns();
    const int threads = threads_for(cpu_, 16 * static_cast<double>(total * length_));
    run_in_parallel(threads, ceil_div(total, at_once_), [&](Tasks& tasks) {
      auto* scratch = reinterpret_cast<double*>(memory.scratch(tasks));
      const Signals x{scratch, scratch + part_};
      const Signals spare{scratch + 2 * part_, scratch + 3 * part_};
      while (const auto task = tasks.claim()) {
        const Range which{*task * at_once_, lesser((*task + 1) * at_once_, total)};
        read(memory, which, x);
        const Signals y = fft_.transform(inverse_ ? x.swapped() : x, spare, which.size(),
                                         [&] { return tasks.cancelled(); });
        write(memory, which, inverse_ ? y.swapped() : y);
      }
    });
  }

private:
  void read(const Memory& memory, Range which, Signals x) const {
    const Index count = which.size();
    const Index taken = lesser(x_.extent(-2), to_.extent(-1) == 1 ? length_ / 2 + 1 : length_);
    std::fill_n(x.real, length_ * count, 0);
    std::fill_n(x.imaginary, length_ * count, 0);
    for_each_part(memory, x_, kFrom, which, x,
                  [&](Strided tensor, Strided own) { copy(tensor, own, taken); });
    const auto* weights = reinterpret_cast<const double*>(memory.workspace);
    for (Index i = 0; window_ && i < taken; ++i) {
      scale(x, {i * count, (i + 1) * count}, weights[i]);
    }
    // A bin's mirror image adds as much again to the real part.
    if (to_.extent(-1) == 1) {
      scale(x, {count, (length_ + 1) / 2 * count}, 2);
    }
  }

  void write(const Memory& memory, Range which, Signals y) const {
    const Index count = which.size();
    if (inverse_) {
      scale(y, {0, length_ * count}, 1 / static_cast<double>(length_));
    }
    // These bins of a real signal are real. Rounding must not tip their phase between pi and -pi.
    if (x_.extent(-1) == 1) {
      std::fill_n(y.imaginary, count, 0);
      std::fill_n(y.imaginary + length_ / 2 * count, length_ % 2 == 0 ? count : 0, 0);
    }
    for_each_part(memory, to_, kTo, which, y,
                  [&](Strided tensor, Strided own) { copy(own, tensor, to_.extent(-2)); });
  }

  // Pairs the real and the imaginary part of each signal in the view with its place in scratch.
  template <class Visit>
  void for_each_part(const Memory& memory, const View& view, Operand operand, Range which,
                     Signals own, Visit visit) const {
    for (Index s = 0; s < which.size(); ++s) {
      const Index at = signals_.offsets(which.begin + s)[operand];
      for (Index part = 0; part < view.extent(-1); ++part) {
        visit({advance(memory[view], view.type, at + part * view.stride(-1)), view.type,
               view.stride(-2)},
              {(part == 0 ? own.real : own.imaginary) + s, DType::float64, which.size()});
      }
    }
  }

  static void scale(Signals x, Range elements, double factor) {
    for (Index at = elements.begin; at < elements.end; ++at) {
      x.real[at] *= factor;
      x.imaginary[at] *= factor;
    }
  }

  void copy(Strided from, Strided to, Index count) const {
    cpu_.kernels->typed->map(MapFunction::copy, DType::float64, &from, to, count);
  }

  Index length_;
  bool inverse_;
  View x_;
  std::optional<View> window_;
  View to_;
  Fft fft_;
  LoopNest signals_;
  Index at_once_;
  Index part_; // The elements of the real or the imaginary part of a buffer.
};

} // namespace

OperatorPtr make_fourier(const Cpu& cpu, Index length, bool inverse, const View& x,
                         const std::optional<View>& window, const View& to) {
  require(to.rank() >= 2 && x.rank() == to.rank() && to.elements != 0 &&
              std::equal(to.shape.begin(), to.shape.end() - 2, x.shape.begin()),
          "each signal makes a spectrum");
  require(x.extent(-1) <= 2 && to.extent(-1) <= 2, "a number has at most two parts");
  require(to.extent(-2) <= length && length <= kMaxSize, "a spectrum has a bin for each sample");
  require(!window || window->shape == Dims{length}, "the window is as long as the transform");
  return std::make_shared<Fourier>(cpu, length, inverse, x, window, to);
}

} // namespace tilework
