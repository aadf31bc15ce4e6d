// Preloaded into a job, this holds rank 3 back for two seconds in the middle of Open MPI's start, as a busy
// host may. A message that reaches it then crashes it.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <thread>

namespace {

using Release = void (*)(int status, void* data);
Release first_release = nullptr;

/// On a thread of its own, so that PMIx's thread can go on answering questions.
void release_late(int status, void* data) {
  std::thread([=] {
    sleep(2);
    first_release(status, data);
  }).detach();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): PMIx's name
extern "C" int PMIx_Fence_nb(const void* ranks, std::size_t rank_count, const void* options,
                             std::size_t option_count, Release release, void* data) {
  const char* const rank = std::getenv("PMIX_RANK");
  if (first_release == nullptr && rank != nullptr && std::string_view(rank) == "3") {
    first_release = release;
    release = release_late;
  }
  // Open MPI loads the library privately, so RTLD_NEXT would not find it.
  void* const real = dlsym(dlopen("libpmix.so.2", RTLD_LAZY), "PMIx_Fence_nb");
  return reinterpret_cast<decltype(&PMIx_Fence_nb)>(real)(ranks, rank_count, options, option_count, release,
                                                          data);
}
