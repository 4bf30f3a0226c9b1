#include <cstring>

#include "bindings/bindings.h"
#include "bindings/gil.h"
#include "core/check.h"
#include "kernels/winograd_contract.h"
#include "operators/block_weights.h"
#include "operators/gather_columns.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using MaybeArray = std::optional<py::array>;

std::shared_ptr<Buffer> joined(Index bytes, const py::iterable& parts) {
  auto buffer = std::make_shared<Buffer>(bytes);
  Index filled = 0;
  for (const py::handle part : parts) {
    const auto array = part.cast<py::array>();
    require((array.flags() & py::array::c_style) != 0, "a buffer copies a contiguous array");
    require(array.nbytes() <= bytes - filled, "the parts fit the buffer");
    std::memcpy(buffer->data() + filled, array.data(), array.nbytes());
    filled += array.nbytes();
  }
  require(filled == bytes, "the parts fill the buffer");
  return buffer;
}

std::shared_ptr<Buffer> copy_of(const py::array& array) {
  return joined(array.nbytes(), py::make_tuple(array));
}

// Plans and weights are only ever destroyed under the GIL, which releasing the memory needs.
std::shared_ptr<Buffer> borrowing(const py::buffer& memory) {
  const auto lent = std::make_shared<py::buffer_info>(memory.request());
  require(lent->ndim == 1 && lent->strides[0] == 1, "a buffer borrows contiguous bytes");
  return std::make_shared<Buffer>(static_cast<const std::byte*>(lent->ptr), lent->size, lent);
}

WeightsPtr packed_from(const Weights& weights, const py::array& array) {
  require((array.flags() & py::array::c_style) != 0, "weights come from a contiguous array");
  const auto* data = static_cast<const std::byte*>(array.data());
  const Index bytes = array.nbytes();
  const WithoutGil unlocked;
  return weights.packed_from(data, bytes);
}

py::array_t<float> unpack(const Weights& weights) {
  py::array_t<float> array({weights.batches(), weights.depth(), weights.cols()});
  weights.unpack(array.mutable_data());
  return array;
}

void write_columns(const Weights& weights, Index first, const py::array& rows, DType type) {
  require(rows.ndim() == 2 && (rows.flags() & py::array::c_style) != 0 &&
              rows.shape(1) == weights.depth() && rows.itemsize() == size_of(type),
          "each column is a contiguous row of the given type");
  const Range columns{first, first + rows.shape(0)};
  const auto* data = static_cast<const std::byte*>(rows.data());
  const WithoutGil unlocked;
  weights.write_columns(columns, data, type);
}

py::array_t<float> read_columns(const Weights& weights, Index first, Index count) {
  require(first >= 0 && count >= 0 && first <= weights.cols() - count && weights.batches() == 1,
          "the columns are among those of one matrix");
  py::array_t<float> rows({count, weights.depth()});
  std::vector<float> stretch(weights.stretch_floats());
  weights.read_columns({first, first + count},
                       {rows.mutable_data(), DType::float32, weights.depth()}, stretch.data());
  return rows;
}

template <bool Writes> BlockPart block_part(const MaybeArray& array) {
  if (!array) {
    return {};
  }
  require(array->ndim() == 2 && (array->flags() & py::array::c_style) != 0,
          "the parts of blocks are contiguous matrices");
  require(Writes || array->writeable(), "blocks are read into writeable arrays");
  return {static_cast<std::byte*>(const_cast<void*>(array->data())), array->shape(0),
          array->shape(1), array->itemsize()};
}

template <bool Writes>
void move_parts(const Weights& weights, Index first, const py::array& codes,
                const py::array& scales, const MaybeArray& offsets, const MaybeArray& scale_factors,
                const MaybeArray& offset_factors) {
  constexpr auto part = block_part<Writes>;
  const BlockArrays arrays{part(codes), part(scales), part(offsets), part(scale_factors),
                           part(offset_factors)};
  const WithoutGil unlocked;
  (Writes ? write_blocks : read_blocks)(weights, first, arrays);
}

} // namespace

void bind_weights(py::module_& module) {
  py::class_<Buffer, std::shared_ptr<Buffer>>(module, "Buffer", py::buffer_protocol())
      .def(py::init(&copy_of), "array"_a)
      .def_static("joined", &joined, "nbytes"_a, "parts"_a)
      .def_static("borrowing", &borrowing, "memory"_a)
      .def_property_readonly("nbytes", &Buffer::size)
      .def_buffer([](const Buffer& buffer) {
        return py::buffer_info(reinterpret_cast<const std::uint8_t*>(buffer.data()), buffer.size());
      });
  py::class_<Weights, WeightsPtr> weights(module, "Weights");
  weights
      .def(py::init<const Cpu&, const WeightFormat&, View, int, const WinogradKernel*>(), "cpu"_a,
           "format"_a, "source"_a, "depth_axes"_a, "tile"_a = nullptr)
      .def_static("allocate", &Weights::allocate, "cpu"_a, "format"_a, "depth"_a, "cols"_a)
      .def("packed_from", &packed_from, "array"_a)
      .def("packed_in", &Weights::packed_in, "buffer"_a)
      .def_property_readonly("buffer", &Weights::buffer)
      .def("write_columns", &write_columns, "first"_a, "rows"_a, "type"_a)
      .def("read_columns", &read_columns, "first"_a, "count"_a)
      .def("unpack", &unpack)
      .def_property_readonly("nbytes", &Weights::bytes);
  for (const auto& [name, move] :
       {std::pair{"write_blocks", &move_parts<true>}, {"read_blocks", &move_parts<false>}}) {
    weights.def(name, move, "first"_a, "codes"_a, "scales"_a, "offsets"_a = py::none(),
                "scale_factors"_a = py::none(), "offset_factors"_a = py::none());
  }
  module.def("gather_columns", &make_gather_columns, "cpu"_a, "weights"_a.none(false), "indices"_a,
             "label"_a, "to"_a);
}

} // namespace tilework
