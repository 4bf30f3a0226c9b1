// Wherever a binding takes a `View`, Python passes a `Region` (backends/region.py) of the host's.
#pragma once

#include <optional>

#include <pybind11/pybind11.h>

#include "runtime/view.h"

namespace tilework {

// Nothing if it is no region.
std::optional<View> view_of(pybind11::handle region);

} // namespace tilework

template <> class pybind11::detail::type_caster<tilework::View> {
public:
  static constexpr auto name = const_name("Region");
  template <class T> using cast_op_type = movable_cast_op_type<T>;

  bool load(handle region, bool /*convert*/) {
    view_ = tilework::view_of(region);
    return view_.has_value();
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): pybind11 converts only what has loaded.
  operator tilework::View*() { return &*view_; }
  operator tilework::View&() { return *view_; }
  operator tilework::View&&() && { return std::move(*view_); }
  // NOLINTEND(bugprone-unchecked-optional-access)

private:
  std::optional<tilework::View> view_;
};
