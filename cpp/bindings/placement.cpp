// Gives Python a `Region` for each tensor, as its steps are placed.
#include "runtime/placement.h"

#include <algorithm>

#include "bindings/bindings.h"
#include "core/check.h"

namespace tilework {
namespace {

using namespace pybind11::literals;
using Numbers = PlacementTable::Numbers;

// A value that primitives may locate: a tensor, or a view of one.
struct Located {
  py::object value;
  py::object dtype;
  py::object quantization;
  py::object slot; // None if it lies in an arena.
  int owner;
  int offset; // The number of a size, in elements.
};

struct RegionTable {
  std::shared_ptr<PlacementTable> placement;
  std::vector<Located> values;           // One for each tensor of the placement.
  std::vector<Numbers> sharing;          // For each owner, all that lie in its memory.
  Numbers given;                         // The owners that no step makes.
  std::vector<py::function> slot_makers; // For each arena, from the number of a buffer.
  py::type region_type;
};

using GeometryRow = std::tuple<Numbers, Numbers, Numbers>;
using TensorRow = std::tuple<py::object, py::dtype, py::object, py::object, int, int, int, int>;
using StepRow = std::tuple<int, Numbers, Numbers, Numbers, Numbers>;
using ArenaRow = std::tuple<Index, Index, py::function>;

RegionTable region_table(int sizes, const std::vector<GeometryRow>& geometry_rows,
                         const std::vector<TensorRow>& tensor_rows,
                         const std::vector<StepRow>& step_rows,
                         const std::vector<ArenaRow>& arena_rows, const py::type& region_type) {
  require(PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(region_type.ptr()), &PyTuple_Type) != 0,
          "a region is a tuple");
  RegionTable table{{}, {}, std::vector<Numbers>(tensor_rows.size()), {}, {}, region_type};
  std::vector<PlacementTable::Geometry> geometries;
  std::vector<PlacementTable::Tensor> tensors;
  std::vector<PlacementTable::Step> steps;
  std::vector<PlacementTable::Arena> arenas;
  geometries.reserve(geometry_rows.size());
  for (const auto& [shape, order, strides] : geometry_rows) {
    geometries.push_back({shape, order, strides});
  }
  for (const auto& [value, dtype, quantization, slot, owner, offset, geometry, arena] :
       tensor_rows) {
    require(offset >= 0 && offset < sizes, "an offset is one of the sizes");
    table.sharing.at(owner).push_back(static_cast<int>(tensors.size()));
    table.values.push_back({value, dtype, quantization, slot, owner, offset});
    tensors.push_back({geometry, dtype.itemsize(), arena});
  }
  std::vector<bool> is_made(tensors.size());
  for (const auto& [arena, results, born, dying, overwritable] : step_rows) {
    Numbers owners;
    for (const int operand : overwritable) {
      owners.push_back(table.values.at(operand).owner);
    }
    for (const int result : born) {
      is_made.at(result) = true;
    }
    steps.push_back({arena, results, born, overwritable, owners, dying});
  }
  for (int tensor = 0; tensor < std::ssize(tensors); ++tensor) {
    if (!is_made[tensor] && !table.values[tensor].slot.is_none()) {
      table.given.push_back(tensor);
    }
  }
  for (const auto& [alignment, largest_buffer, slot_maker] : arena_rows) {
    require(alignment > 0, "an arena has an alignment");
    arenas.push_back({alignment, largest_buffer});
    table.slot_makers.push_back(slot_maker);
  }
  table.placement = std::make_shared<PlacementTable>(
      sizes, std::move(geometries), std::move(tensors), std::move(steps), std::move(arenas));
  return table;
}

// A size beyond an Index is too large either way.
Dims saturated(const py::iterable& sizes) {
  Dims values;
  for (const py::handle size : sizes) {
    int overflow = 0;
    const Index value = PyLong_AsLongLongAndOverflow(size.ptr(), &overflow);
    if (PyErr_Occurred() != nullptr) {
      throw py::error_already_set();
    }
    values.push_back(overflow == 0 ? value : overflow * kMaxSize);
  }
  return values;
}

py::tuple tuple_of(const Dims& values) {
  py::tuple tuple(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    tuple[i] = values[i];
  }
  return tuple;
}

class RegionPlacer {
public:
  RegionPlacer(std::shared_ptr<RegionTable> table, const py::iterable& sizes)
      : table_(std::move(table)), sizes_(saturated(sizes)), placement_(table_->placement, sizes_),
        tuples_(table_->placement->geometries.size()), slots_(table_->slot_makers.size()) {}

  void locate_given(const py::dict& regions) {
    for (const int tensor : table_->given) {
      locate(tensor, regions);
    }
  }

  // Whether any result has an element.
  bool next_step(const py::dict& regions) {
    const PlacementTable::Step& step = placement_.next_step();
    for (const int owner : step.born) {
      locate(owner, regions);
    }
    return std::ranges::any_of(step.results, [&](int result) {
      return placement_.extents(table_->placement->tensors[result].geometry).elements != 0;
    });
  }

  std::pair<py::object, Index> scratch(const py::int_& bytes) {
    const Placement::Block block = placement_.scratch(saturated(py::make_tuple(bytes)).front());
    return {slot_of(block), block.bytes.begin};
  }

  Dims buffer_sizes(int arena) const { return placement_.buffer_sizes(arena); }

private:
  void locate(int owner, const py::dict& regions) {
    const Placement::Block& block = placement_.block(owner);
    const py::object& own_slot = table_->values[owner].slot;
    const py::object slot = own_slot.is_none() ? slot_of(block) : own_slot;
    for (const int tensor : table_->sharing[owner]) {
      const Located& located = table_->values[tensor];
      const auto& [geometry, element_bytes, arena] = table_->placement->tensors[tensor];
      auto& [shape, strides] = tuples_[geometry];
      if (!shape) {
        strides = tuple_of(placement_.extents(geometry).strides);
        shape = tuple_of(placement_.extents(geometry).shape);
      }
      const Index offset =
          block.bytes.begin + checked_product(sizes_[located.offset], element_bytes);
      regions[located.value] =
          region(py::make_tuple(slot, offset, located.dtype, shape, strides, located.quantization));
    }
  }

  // As `tuple.__new__` makes it. The type's own constructor is Python.
  py::object region(const py::tuple& fields) const {
    auto* type = reinterpret_cast<PyTypeObject*>(table_->region_type.ptr());
    PyObject* made = PyTuple_Type.tp_new(type, py::make_tuple(fields).ptr(), nullptr);
    if (made == nullptr) {
      throw py::error_already_set();
    }
    return py::reinterpret_steal<py::object>(made);
  }

  py::object slot_of(const Placement::Block& block) {
    std::vector<py::object>& slots = slots_[block.arena];
    while (std::ssize(slots) <= block.buffer) {
      slots.push_back(table_->slot_makers[block.arena](slots.size()));
    }
    return slots[block.buffer];
  }

  std::shared_ptr<const RegionTable> table_;
  Dims sizes_;
  Placement placement_;
  std::vector<std::pair<py::object, py::object>> tuples_; // Each geometry's shape and strides.
  std::vector<std::vector<py::object>> slots_;
};

} // namespace

void bind_placement(py::module_& module) {
  py::class_<RegionTable, std::shared_ptr<RegionTable>>(module, "RegionTable")
      .def(py::init(&region_table), "sizes"_a, "geometries"_a, "tensors"_a, "steps"_a, "arenas"_a,
           "region_type"_a);
  py::class_<RegionPlacer>(module, "RegionPlacer")
      .def(py::init<std::shared_ptr<RegionTable>, const py::iterable&>(), "table"_a.none(false),
           "sizes"_a)
      .def("locate_given", &RegionPlacer::locate_given, "regions"_a)
      .def("next_step", &RegionPlacer::next_step, "regions"_a)
      .def("scratch", &RegionPlacer::scratch, "nbytes"_a)
      .def("buffer_sizes", &RegionPlacer::buffer_sizes, "arena"_a);
}

} // namespace tilework
