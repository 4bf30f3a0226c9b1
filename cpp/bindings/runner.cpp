// The run path: from NumPy arrays to a cached plan and back, with no Python in between.
#include <chrono>
#include <cmath>
#include <ctime>
#include <map>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "operators/control.h"
#include "runtime/arena_pool.h"
#include "runtime/plan.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using Clock = std::chrono::steady_clock;
using PlanPtr = std::shared_ptr<Plan>;

struct Timeout : std::exception {};

// It changes every few milliseconds. Unlike the clock, it is cheap enough to read after each task.
std::int64_t clock_tick() {
#ifdef CLOCK_MONOTONIC_COARSE
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_nsec;
#else
  return Clock::now().time_since_epoch().count();
#endif
}

// The GIL guards it, which also keeps it whole across fork.
ArenaPool& arenas() {
  static auto* const pool = new ArenaPool;
  return *pool;
}

class BorrowedArena {
public:
  BorrowedArena(Index bytes, const void* owner) : arena_(arenas().take(bytes, owner)) {}
  BorrowedArena(const BorrowedArena&) = delete;
  BorrowedArena& operator=(const BorrowedArena&) = delete;
  ~BorrowedArena() { arenas().give_back(std::move(arena_)); }

  std::byte* data() const { return arena_.buffer->data(); }

private:
  ArenaPool::Arena arena_;
};

py::dtype numpy_dtype(DType type) {
  constexpr int kNumpyHalf = 23;
  require(type != DType::bfloat16, "inputs and outputs have NumPy's own types");
  if (type == DType::float16) {
    return py::dtype(kNumpyHalf);
  }
  int number = 0;
  with_plain_type(type, [&]<class T>(T) {
    number = py::dtype::num_of<std::conditional_t<std::is_same_v<T, Boolean>, bool, T>>();
  });
  return py::dtype(number);
}

// Whether kernels can use the object's memory as it is. Subclasses, such as masked arrays, may
// mean something else by it.
bool is_plain_array(py::handle object, DType type) {
  const auto& numpy = py::detail::npy_api::get();
  if (Py_TYPE(object.ptr()) != numpy.PyArray_Type_) {
    return false;
  }
  const auto array = py::reinterpret_borrow<py::array>(object);
  constexpr int kNeeded = int{py::array::c_style} | int{py::detail::npy_api::NPY_ARRAY_ALIGNED_};
  return (array.flags() & kNeeded) == kNeeded &&
         numpy.PyArray_EquivTypes_(array.dtype().ptr(), numpy_dtype(type).ptr());
}

std::span<const py::ssize_t> shape_of(const py::array& array) {
  return {array.shape(), static_cast<std::size_t>(array.ndim())};
}

bool fits(py::handle object, const Plan::Port& port) {
  return is_plain_array(object, port.type) &&
         std::ranges::equal(shape_of(py::reinterpret_borrow<py::array>(object)), port.shape);
}

// The caller's arrays, and new ones for those that are None. If any does not fit, all are new.
py::tuple outputs_for(const Plan& plan, const std::optional<py::tuple>& given) {
  const auto suits = [](py::handle output, const Plan::Port& port) {
    return output.is_none() || fits(output, port);
  };
  const std::size_t count = plan.outputs().size();
  bool takes_given = given.has_value();
  require(!given || given->size() == count, "there is an array or None for each output");
  for (std::size_t i = 0; takes_given && i < count; ++i) {
    takes_given = suits((*given)[i], plan.outputs()[i]);
  }
  py::tuple outputs(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Plan::Port& port = plan.outputs()[i];
    const py::object own = takes_given ? py::object((*given)[i]) : py::none();
    outputs[i] = own.is_none() ? py::array(numpy_dtype(port.type), port.shape) : own;
  }
  return outputs;
}

// Plans by input shapes. The least recently used go once all hold more than a budget of operators,
// which take about a kilobyte each.
class PlanCache {
public:
  PlanPtr find(const Dims& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
      return nullptr;
    }
    found->second.last_use = ++uses_;
    return found->second.plan;
  }

  void insert(const Dims& key, const PlanPtr& plan) {
    constexpr Index kBudget = 8192;
    const auto cost = [](const Plan& held) { return held.size() + 8; };
    if (entries_.try_emplace(key, Entry{plan, ++uses_}).second) {
      held_ += cost(*plan);
    }
    while (held_ > kBudget && entries_.size() > 2) {
      const auto oldest = std::ranges::min_element(
          entries_, {}, [](const auto& entry) { return entry.second.last_use; });
      held_ -= cost(*oldest->second.plan);
      entries_.erase(oldest);
    }
  }

private:
  struct Entry {
    PlanPtr plan;
    std::uint64_t last_use;
  };
  std::map<Dims, Entry> entries_;
  std::uint64_t uses_ = 0;
  Index held_ = 0;
};

// `convert(position, object)` makes a plain array of an input that is not one, and
// `make_plan(shapes, sizes)` serves those not met before; sizes are any that the shapes do not
// tell. Both raise the errors that users see.
class Runner {
public:
  Runner(std::vector<DType> input_types, py::function convert, py::function make_plan)
      : input_types_(std::move(input_types)), convert_(std::move(convert)),
        make_plan_(std::move(make_plan)) {}
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() { arenas().release(this); }

  py::tuple run(const py::tuple& inputs, const std::optional<py::tuple>& outputs, const Dims& sizes,
                double timeout) {
    return execute(inputs, outputs, sizes, timeout, nullptr);
  }

  std::vector<Plan::Timing> time(const py::tuple& inputs, const Dims& sizes) {
    std::vector<Plan::Timing> timings;
    execute(inputs, std::nullopt, sizes, INFINITY, &timings);
    return timings;
  }

private:
  std::vector<py::array> plain_arrays(const py::tuple& inputs) const {
    require(inputs.size() == input_types_.size(), "there is one array for each input");
    std::vector<py::array> arrays;
    arrays.reserve(inputs.size() + 1);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      py::object object = inputs[i];
      if (!is_plain_array(object, input_types_[i])) {
        object = convert_(i, object);
      }
      arrays.emplace_back(object);
    }
    return arrays;
  }

  PlanPtr plan_for(const std::vector<py::array>& arrays, const Dims& sizes) {
    Dims key = sizes;
    for (const py::array& array : arrays) {
      key.push_back(array.ndim());
      key.insert(key.end(), shape_of(array).begin(), shape_of(array).end());
    }
    PlanPtr plan = plans_.find(key);
    if (!plan) {
      py::list shapes;
      for (const py::array& array : arrays) {
        shapes.append(array.attr("shape"));
      }
      plan = make_plan_(shapes, sizes).cast<PlanPtr>();
      require(plan != nullptr, "make_plan gives a plan");
      plans_.insert(key, plan);
    }
    return plan;
  }

  py::tuple execute(const py::tuple& inputs, const std::optional<py::tuple>& given_outputs,
                    const Dims& sizes, double timeout, std::vector<Plan::Timing>* timings) {
    const Clock::time_point start = Clock::now();
    std::vector<py::array> arrays = plain_arrays(inputs);
    const PlanPtr plan = plan_for(arrays, sizes);
    require(std::ranges::equal(arrays, plan->inputs(), fits), "the inputs are the plan's");

    std::vector<std::byte*> ports;
    ports.reserve(arrays.size() + plan->outputs().size());
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      // The plan has checked that no operator writes any other input.
      require(!plan->inputs()[i].writable || (arrays[i].is(inputs[i]) && arrays[i].writeable()),
              "an input that the plan writes is a plain, writable array");
      ports.push_back(static_cast<std::byte*>(const_cast<void*>(arrays[i].data())));
    }
    const py::tuple outputs = outputs_for(*plan, given_outputs);
    for (const py::handle output : outputs) {
      ports.push_back(static_cast<std::byte*>(output.cast<py::array>().mutable_data()));
    }

    const BorrowedArena arena(plan->arena_bytes(), this);
    const CoreMode callers_mode = ModeScope::current();
    WithoutGil unlocked;
    Clock::time_point last_signal_check = Clock::now();
    std::int64_t tick = 0;
    bool is_nearly_due = true;
    plan->run(arena.data(), ports, timings, [&] {
      if (!is_nearly_due && clock_tick() == tick) {
        return;
      }
      tick = clock_tick();
      const Clock::time_point now = Clock::now();
      const auto left = std::chrono::duration<double>(timeout) - (now - start);
      if (left.count() < 0) {
        throw Timeout();
      }
      is_nearly_due = left < kStopInterval;
      if (now - last_signal_check > kStopInterval) {
        const ModeScope mode(callers_mode);
        unlocked.check_signals();
        last_signal_check = Clock::now();
      }
    });
    return outputs;
  }

  std::vector<DType> input_types_;
  py::function convert_;
  py::function make_plan_;
  PlanCache plans_;
};

} // namespace

void bind_runner(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const InputError& error) {
      py::set_error(py::module_::import("tilework.errors").attr("InputError"), error.what());
    } catch (const Timeout&) {
      py::set_error(py::module_::import("tilework.errors").attr("RunTimeoutError"),
                    "the run took longer than its timeout");
    }
  });
  module.def("idle_arena_bytes", [] { return arenas().idle_bytes(); });
  py::class_<Plan::Port>(module, "Port")
      .def(py::init<DType, Dims, bool>(), "type"_a, "shape"_a, "writable"_a = false);
  py::class_<Plan, PlanPtr>(module, "Plan")
      .def(py::init<std::vector<std::shared_ptr<Operator>>, Index, std::vector<Plan::Port>,
                    std::vector<Plan::Port>, std::vector<std::shared_ptr<Buffer>>>(),
           "operators"_a, "tensor_bytes"_a, "inputs"_a, "outputs"_a, "constants"_a)
      .def_property_readonly("arena_bytes", &Plan::arena_bytes)
      .def_property_readonly("output_bytes", [](const Plan& plan) {
        Index total = 0;
        for (const Plan::Port& output : plan.outputs()) {
          total += output.bytes();
        }
        return total;
      });
  module.def("branch", &make_if, "then_body"_a, "else_body"_a, "inputs"_a, "outputs"_a);
  module.def("loop", &make_loop, "body"_a, "carried"_a, "inputs"_a, "outputs"_a);
  py::class_<Runner>(module, "Runner")
      .def(py::init<std::vector<DType>, py::function, py::function>(), "input_types"_a, "convert"_a,
           "make_plan"_a)
      .def("run", &Runner::run, "inputs"_a, "outputs"_a = py::none(), "sizes"_a = py::tuple(),
           "timeout"_a = INFINITY)
      .def("time", &Runner::time, "inputs"_a, "sizes"_a = py::tuple());
}

} // namespace tilework
