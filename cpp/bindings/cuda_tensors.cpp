// The run path of `ops.gemm` on another library's CUDA tensors, by DLPack's table of functions. The
// work goes to the library's current stream, and takes the library's memory. In a tuple of tensors,
// None is an absent one, and the last is the result.
#include <algorithm>
#include <bit>

#include "bindings/dlpack.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "opencl/commands.h"
#include "opencl/cuda_stream.h"

namespace tilework {
namespace {

using namespace opencl;
using dlpack::Exchange;

// A lookup that fails costs no exception, which matters to every call on host arrays.
py::handle member_of_type(py::handle object, PyObject* name) {
  return _PyType_Lookup(Py_TYPE(object.ptr()), name);
}

const Exchange* exchange_of(py::handle object) {
  constexpr const char* kCapsule = "dlpack_exchange_api";
  static PyObject* const name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  const py::handle capsule = member_of_type(object, name);
  if (PyCapsule_IsValid(capsule.ptr(), kCapsule) == 0) {
    return nullptr;
  }
  const auto* exchange = static_cast<Exchange*>(PyCapsule_GetPointer(capsule.ptr(), kCapsule));
  while (exchange != nullptr && exchange->major != 1) {
    exchange = exchange->older;
  }
  return exchange != nullptr && exchange->describe != nullptr ? exchange : nullptr;
}

// The library that has a tensor, and where.
struct Home {
  const Exchange* exchange = nullptr;
  dlpack::Device device{};

  bool operator==(const Home&) const = default;
};

// It has no exchange if DLPack cannot describe the object.
Home home_of(py::handle object, dlpack::Tensor& tensor) {
  const Exchange* exchange = exchange_of(object);
  if (exchange == nullptr || exchange->describe(object.ptr(), &tensor) != 0) {
    PyErr_Clear();
    return {};
  }
  return {exchange, tensor.device};
}

Home first_on_cuda(const py::tuple& objects) {
  for (const py::handle object : objects) {
    dlpack::Tensor tensor{};
    if (const Home home = home_of(object, tensor); home.device.type == dlpack::kCuda) {
      return home;
    }
  }
  return {};
}

// PyTorch would leave a lazy negation out.
bool is_negated(py::handle object) {
  static PyObject* const name = PyUnicode_InternFromString("is_neg");
  const py::handle method = member_of_type(object, name);
  return method && method(object).cast<bool>();
}

// The bytes that a tensor spans. Launches take it from an aligned `base`, as if a buffer began
// there.
struct Span {
  std::intptr_t base = 0, low = 0, first = 0, end = 0;

  bool meets(const Span& other) const { return low < other.end && other.low < end; }
};

Span span_of(const dlpack::Tensor& tensor) {
  constexpr std::intptr_t kAlignment = 128; // Of the widest vector.
  const Index size = tensor.type.bits / 8;
  const auto first = std::bit_cast<std::intptr_t>(tensor.data) + Index(tensor.offset_bytes);
  Span span{0, first, first, first + size};
  for (int axis = 0; axis < tensor.rank; ++axis) {
    if (tensor.shape[axis] == 0) {
      return {};
    }
    const Index reach = (tensor.shape[axis] - 1) * tensor.strides[axis] * size;
    (reach < 0 ? span.low : span.end) += reach;
  }
  if (tensor.data == nullptr) {
    throw InputError("expected a tensor with memory behind it");
  }
  span.base = span.low - span.low % kAlignment;
  return span;
}

dlpack::Tensor described(py::handle object, const Home& home) {
  dlpack::Tensor tensor{};
  if (home_of(object, tensor) != home) {
    throw InputError("expected every operand to be a dense tensor of one library on cuda:" +
                     std::to_string(home.device.number) + ", got " +
                     Py_TYPE(object.ptr())->tp_name +
                     " that is not; `pack` takes weights from anywhere");
  }
  return tensor;
}

py::tuple view_of(const dlpack::Tensor& tensor, const Span& span) {
  const py::tuple shape(tensor.rank);
  const py::tuple strides(tensor.rank);
  for (int axis = 0; axis < tensor.rank; ++axis) {
    shape[axis] = tensor.shape[axis];
    strides[axis] = tensor.strides[axis] * (tensor.type.bits / 8);
  }
  return py::make_tuple(py::make_tuple(tensor.type.code, tensor.type.bits, tensor.type.lanes),
                        shape, strides, span.first - span.base, span.end - span.base);
}

// The GPU's ordinal, how each tensor lies, and whether the last shares memory with another.
py::tuple survey(const py::tuple& tensors) {
  const Home home = first_on_cuda(tensors);
  require(home.exchange != nullptr, "a tensor is on a GPU");
  const py::tuple views(tensors.size());
  std::vector<Span> spans(tensors.size());
  for (Size i = 0; i < tensors.size(); ++i) {
    const py::object object = tensors[i];
    if (object.is_none()) {
      views[i] = object;
      continue;
    }
    const dlpack::Tensor tensor = described(object, home);
    spans[i] = span_of(tensor);
    views[i] = view_of(tensor, spans[i]);
    if (is_negated(object)) {
      throw InputError("expected no lazy negation; `resolve_neg` applies it");
    }
  }
  const auto meets_last = [&](const Span& span) { return span.meets(spans.back()); };
  return py::make_tuple(home.device.number, views, std::ranges::count_if(spans, meets_last) > 1);
}

struct Release {
  void operator()(dlpack::Versioned* tensor) const {
    if (tensor->release != nullptr) {
      tensor->release(tensor);
    }
  }
};

// The library orders its reuse after the work on its current stream.
std::unique_ptr<dlpack::Versioned, Release> allocated(const Home& home, dlpack::Type type,
                                                      Dims shape) {
  const auto rank = static_cast<std::int32_t>(shape.size());
  dlpack::Tensor like{nullptr, home.device, rank, type, shape.data(), nullptr, 0};
  dlpack::Versioned* made = nullptr;
  std::string why;
  const auto keep = [](void* text, const char* /*kind*/, const char* message) {
    *static_cast<std::string*>(text) = message;
  };
  if (home.exchange->allocate(&like, &made, &why, keep) != 0) {
    throw Error("allocating a tensor failed: " + why);
  }
  return std::unique_ptr<dlpack::Versioned, Release>(made);
}

// Launches that name a slot for each tensor and then one of scratch, and may read a few numbers.
class TensorLaunches {
public:
  TensorLaunches(std::shared_ptr<CudaStream> stream, std::vector<std::shared_ptr<Launch>> launches,
                 std::vector<SlotPtr> slots, Index scratch_bytes, dlpack::TypeTuple type,
                 Dims shape)
      : stream_(std::move(stream)), launches_(std::move(launches)), slots_(std::move(slots)),
        scratch_bytes_(scratch_bytes), shape_(std::move(shape)) {
    std::tie(type_.code, type_.bits, type_.lanes) = type;
    require(std::ranges::count(slots_, nullptr) == 0, "tensors are bound to slots");
    for (const auto& each : launches_) {
      require(each != nullptr && each->mutex() == &stream_->mutex, "launches are the stream's");
    }
  }

  py::object enqueue(const py::tuple& tensors, const py::array& numbers) const {
    const Home home = first_on_cuda(tensors);
    require(home.exchange != nullptr && tensors.size() + 1 == slots_.size(),
            "each tensor has a slot");
    const Size last = tensors.size() - 1;
    const py::object result = tensors[last].is_none() ? new_result(home) : tensors[last];
    if (launches_.empty()) {
      return result;
    }
    // An absent or empty tensor is never read, but its slot must not be empty.
    std::vector<std::intptr_t> bases(slots_.size(), span_of(described(result, home)).base);
    for (Size i = 0; i < last; ++i) {
      const auto base = tensors[i].is_none() ? 0 : span_of(described(tensors[i], home)).base;
      bases[i] = base != 0 ? base : bases[i];
    }
    constexpr dlpack::Type kByte{1, 8, 1};
    const auto scratch = scratch_bytes_ > 0 ? allocated(home, kByte, {scratch_bytes_}) : nullptr;
    if (scratch) {
      bases.back() = span_of(scratch->tensor).first;
    }
    void* stream = nullptr;
    if (home.exchange->current_stream(home.device.type, home.device.number, &stream) != 0) {
      throw py::error_already_set();
    }
    launch(stream, bases, {static_cast<const std::byte*>(numbers.data()), Size(numbers.nbytes())});
    return result;
  }

private:
  py::object new_result(const Home& home) const {
    void* object = nullptr;
    if (home.exchange->adopt(allocated(home, type_, shape_).release(), &object) != 0) {
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(static_cast<PyObject*>(object));
  }

  void launch(void* stream, const std::vector<std::intptr_t>& bases,
              std::span<const std::byte> numbers) const {
    const WithoutGil unlocked;
    const std::scoped_lock lock(stream_->mutex);
    for (Size i = 0; i < slots_.size(); ++i) {
      slots_[i]->bind({std::bit_cast<void*>(bases[i]), [](void*) {}});
    }
    for (const auto& each : launches_) {
      CudaStream::start_on(stream, each->kernel_with(numbers));
    }
  }

  std::shared_ptr<CudaStream> stream_;
  std::vector<std::shared_ptr<Launch>> launches_;
  std::vector<SlotPtr> slots_;
  Index scratch_bytes_;
  dlpack::Type type_{}; // Of the result.
  Dims shape_;
};

} // namespace

void bind_cuda_tensors(py::module_& module) {
  using namespace pybind11::literals;
  module.def(
      "has_cuda_tensor",
      [](const py::tuple& objects) { return first_on_cuda(objects).exchange != nullptr; },
      "objects"_a);
  module.def("survey_tensors", &survey, "tensors"_a);
  py::class_<TensorLaunches>(module, "TensorLaunches")
      .def(py::init<std::shared_ptr<CudaStream>, std::vector<std::shared_ptr<Launch>>,
                    std::vector<SlotPtr>, Index, dlpack::TypeTuple, Dims>(),
           "stream"_a.none(false), "launches"_a, "slots"_a, "scratch_bytes"_a, "type"_a, "shape"_a)
      .def("enqueue", &TensorLaunches::enqueue, "tensors"_a, "numbers"_a);
}

} // namespace tilework
