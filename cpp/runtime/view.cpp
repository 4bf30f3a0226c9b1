#include "runtime/view.h"

#include <utility>

#include "core/check.h"

namespace tilework {

View::View(int slot, Index offset_bytes, DType type, Dims shape, Dims strides)
    : slot(slot), offset_bytes(offset_bytes), type(type), shape(std::move(shape)),
      strides(std::move(strides)) {
  constexpr std::size_t kMaxRank = 64;
  require(this->shape.size() == this->strides.size() && this->shape.size() <= kMaxRank,
          "a view has one stride for each of at most 64 axes");
  require(slot >= 0 && offset_bytes >= 0 && offset_bytes <= kMaxSize &&
              offset_bytes % size_of(type) == 0,
          "a view starts at an element of its slot");

  Index first = offset_bytes;
  Index last = offset_bytes;
  Index nonempty_elements = 1;
  for (int axis = 0; axis < rank(); ++axis) {
    require(extent(axis) >= 0, "extents are not negative");
    nonempty_elements = checked_product(nonempty_elements, greater(extent(axis), 1));
    elements *= extent(axis);
    if (extent(axis) <= 1) {
      this->strides[axis] = 0;
    }
    const Index reach = checked_product(extent(axis) - 1, stride(axis), size_of(type));
    (reach < 0 ? first : last) += reach;
  }
  if (elements != 0) {
    require(first >= 0, "a view lies within its slot");
    end_bytes = last + size_of(type);
  }
}

View View::quantized(float scale, int zero_point) const {
  const int lowest = type == DType::int8 ? -128 : 0;
  require(is_byte(type) && scale > 0 && zero_point >= lowest && zero_point <= lowest + 255,
          "quantised elements are bytes, with a positive scale and a zero point among them");
  View view = *this;
  view.is_quantized = true;
  view.quantization = {scale, 1 / scale, zero_point};
  return view;
}

bool View::is_standard() const {
  Index expected = 1;
  for (int axis = rank() - 1; axis >= 0 && elements != 0; expected *= extent(axis--)) {
    if (extent(axis) > 1 && stride(axis) != expected) {
      return false;
    }
  }
  return true;
}

Index View::row_stride() const {
  Index inner = 0;
  Index rows = 1;
  for (int axis = rank() - 2; axis >= 0 && elements != 0; --axis) {
    if (rows == 1) {
      inner = stride(axis);
    }
    require(extent(axis) == 1 || stride(axis) == checked_product(inner, rows),
            "rows are evenly spaced");
    rows *= extent(axis);
  }
  return inner;
}

} // namespace tilework
