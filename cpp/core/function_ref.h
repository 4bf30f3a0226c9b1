#pragma once

namespace tilework {

// A borrowed callable. Unlike std::function it never allocates, so the run path may use it.
template <class Signature> class FunctionRef;

template <class Result, class... Arguments> class FunctionRef<Result(Arguments...)> {
public:
  template <class Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(erased))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, arguments...); }

private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

} // namespace tilework
