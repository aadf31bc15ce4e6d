#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "cli/cluster/post.h"

namespace imgfilt {

/// Rank 0. A thread of its own hands files to the workers and writes their results, while the engine's
/// threads take files from the same list.
class Coordinator {
 public:
  explicit Coordinator(Transport& transport);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;
  /// Tells the workers to stop, and waits for that.
  ~Coordinator();

  /// Throws if a worker cannot start.
  void start_workers(const Options& options);
  void run(Engine& engine, const Round& round);

 private:
  struct Rank {
    int threads = 0;
    std::size_t files = 0;  // in flight
    double last_seconds = 1;
  };

  /// A file that a worker has.
  struct Loan {
    FileIdentity input;
    std::unique_ptr<OutputFile> output;
    std::string error;
  };

  struct ActiveRound;

  void serve();
  void take(int from, Message& message);
  void hand_out(int rank);
  void lend(int rank, std::size_t index);
  void settle(int from, Result& result);
  void end(ActiveRound& active, std::size_t index, Outcome outcome, int rank);

  Transport& transport_;
  Post post_;
  std::map<int, Rank> workers_;
  int all_threads_ = 0;
  std::map<std::size_t, Loan> loans_;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::optional<Message> for_all_;
  std::map<int, Ready> answers_;
  std::string failure_;
  std::shared_ptr<ActiveRound> round_;

  std::shared_ptr<ActiveRound> serving_;  // the serving thread's own copy of `round_`
  std::thread thread_;
};

}  // namespace imgfilt
