#pragma once

// Scoped GIL release and acquisition that are safe in a daemon thread at interpreter exit.
//
// Before Python 3.14, a thread that requests the GIL during finalization is ended by pthread_exit.
// Its forced unwind aborts the process at the first destructor or catch (...) in C++ code. These
// classes block such a thread until the process exits, as Python 3.14 does.

#include <pybind11/pybind11.h>

#include <utility>

namespace somforge::bindings {

class GilRelease {
 public:
  GilRelease();
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease();

 private:
  PyThreadState* thread_state_;
};

class GilAcquire {
 public:
  GilAcquire();
  GilAcquire(const GilAcquire&) = delete;
  GilAcquire& operator=(const GilAcquire&) = delete;
  ~GilAcquire();

 private:
  PyGILState_STATE previous_state_;
};

// Calls function(*arguments). If the Python code ends this thread, the thread blocks before any
// destructor releases a reference without the GIL.
pybind11::object call_with_tuple(pybind11::handle function, const pybind11::tuple& arguments);

template <class... Arguments>
pybind11::object call_python(pybind11::handle function, Arguments&&... arguments) {
  return call_with_tuple(function, pybind11::make_tuple(std::forward<Arguments>(arguments)...));
}

// Registers the atexit callback that identifies the thread which finalizes the interpreter.
void register_finalization_callback();

}  // namespace somforge::bindings
