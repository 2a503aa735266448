#pragma once

#include <cxxabi.h>

#include <exception>
#include <string>

namespace berth {

// Runs a host's code, and gives `on_error` the text of whatever it throws.
template <typename Call, typename OnError>
auto Guard(Call call, OnError on_error) -> decltype(call()) {
  try {
    return call();
  } catch (const std::exception& exception) {
    return on_error(std::string(exception.what()));
  } catch (const abi::__forced_unwind&) {
    // pthread_exit, which Python calls at exit, ends a thread by unwinding it. Stopping that aborts the process.
    throw;
  } catch (...) {
    return on_error(std::string("unknown exception"));
  }
}

}  // namespace berth
