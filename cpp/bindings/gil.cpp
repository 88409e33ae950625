#include "gil.hpp"

#include <atomic>
#include <chrono>
#include <thread>

namespace somforge::bindings {
namespace {

// NOLINTNEXTLINE(*-avoid-non-const-global-variables)
std::atomic<std::thread::id> finalizing_thread;

void block_if_finalized_by_other_thread() {
  const std::thread::id thread = finalizing_thread;
  if (thread == std::thread::id() || thread == std::this_thread::get_id()) return;
  // Py_IsInitialized turns false when finalization starts, after the atexit callbacks.
  while (Py_IsInitialized() == 0) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Stops a forced unwind that starts in its scope.
struct ThreadExitGuard {
  ThreadExitGuard() { block_if_finalized_by_other_thread(); }
  ThreadExitGuard(const ThreadExitGuard&) = delete;
  ThreadExitGuard& operator=(const ThreadExitGuard&) = delete;
  ~ThreadExitGuard() { block_if_finalized_by_other_thread(); }
};

// A separate function, because the runtime terminates before it runs the destructors of a noexcept
// function's own variables.
[[gnu::noinline]] void restore_thread(PyThreadState* thread_state) {
  const ThreadExitGuard guard;
  PyEval_RestoreThread(thread_state);
}

}  // namespace

GilRelease::GilRelease() : thread_state_(PyEval_SaveThread()) {}

GilRelease::~GilRelease() { restore_thread(thread_state_); }

GilAcquire::GilAcquire() {
  const ThreadExitGuard guard;
  previous_state_ = PyGILState_Ensure();
}

// The Python code that ran in this scope may have started the forced unwind.
GilAcquire::~GilAcquire() {
  block_if_finalized_by_other_thread();
  PyGILState_Release(previous_state_);
}

pybind11::object call_with_tuple(pybind11::handle function, const pybind11::tuple& arguments) {
  const ThreadExitGuard guard;
  PyObject* const result = PyObject_CallObject(function.ptr(), arguments.ptr());
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

void register_finalization_callback() {
  pybind11::module_::import("atexit").attr("register")(
      pybind11::cpp_function([] { finalizing_thread = std::this_thread::get_id(); }));
}

}  // namespace somforge::bindings
