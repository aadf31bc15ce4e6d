#pragma once

#include <sanitizer/common_interface_defs.h>

#include <boost/context/fiber.hpp>
#include <functional>
#include <utility>

namespace emulation {

/// A stack of its own that runs `body` again and again, with ASan told of every switch. It is never
/// destroyed.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body) : body_(std::move(body)) {
    namespace context = boost::context;
    context::fixedsize_stack allocator(kStackBytes);
    const context::stack_context stack = allocator.allocate();
    own_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
    other_side_ = context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack),
                                 allocator, [this](context::fiber&& caller) -> context::fiber {
                                   other_side_ = std::move(caller);
                                   __sanitizer_finish_switch_fiber(nullptr, &callers_.bottom, &callers_.size);
                                   for (;;) body_();
                                 });
  }
  ~Fiber() = delete;

  /// From outside: runs it until it pauses.
  void resume() { switch_to(own_, nullptr); }
  /// From inside. The next `resume` may come from another host thread.
  void pause() { switch_to(callers_, &callers_); }

 private:
  static constexpr std::size_t kStackBytes = 256 << 10;

  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  void switch_to(Stack stack, Stack* came_from) {
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, stack.bottom, stack.size);
    other_side_ = std::move(other_side_).resume();
    Stack previous;
    __sanitizer_finish_switch_fiber(fake_stack, &previous.bottom, &previous.size);
    if (came_from != nullptr) *came_from = previous;
  }

  std::function<void()> body_;
  boost::context::fiber other_side_;
  Stack own_;
  Stack callers_;
};

}  // namespace emulation
