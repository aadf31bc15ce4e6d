#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "cli/cluster/io_threads.h"
#include "cli/cluster/rank_peers.h"

namespace imgfilt {

/// Rank 0. Its serving thread hands files to the workers, and I/O threads read those and write the results,
/// while the engine's threads take files from the same list.
class Coordinator {
 public:
  explicit Coordinator(Transport& transport);
  /// Tells the workers to stop, and waits until they have.
  ~Coordinator();

  /// Throws if a worker cannot start.
  void start_workers(const Options& options);
  void run(Engine& engine, const Round& round);
  /// For a round of one job, of which every rank does a part.
  void run_in_parts(Engine& engine, const Round& round);

 private:
  struct Rank {
    std::size_t threads = 0;  // 0 once it has withdrawn
    std::size_t files = 0;    // in flight
    double file_seconds = 0;  // a running mean; 0 before its first file
  };

  struct ActiveRound;
  struct RemoteFile;

  void serve();
  void take(int from, Message& message);
  void take_result(int from, Result& result);
  void take_withdrawal(int from, const Withdrawal& withdrawal);
  void hand_out(int rank, Rank& worker);
  void send_file(int rank, std::size_t index);
  Mailbox::Seconds affordable_pause() const;
  void settle(RemoteFile& remote, int from, Result result);
  void end(ActiveRound& active, std::size_t index, Outcome outcome, int rank);

  Transport& transport_;
  Mailbox mailbox_;
  RankPeers peers_{transport_, mailbox_};
  std::map<int, Rank> workers_;
  std::atomic<std::size_t> all_threads_ = 0;  // of the workers
  std::map<std::size_t, std::shared_ptr<RemoteFile>> remote_files_;

  std::mutex mutex_;  // guards what follows
  std::condition_variable changed_;
  std::optional<Message> for_all_;
  std::map<int, Ready> answers_;
  std::string failure_;
  std::shared_ptr<ActiveRound> round_;
  std::size_t withdrawals_ = 0;

  std::shared_ptr<ActiveRound> serving_;  // the serving thread's own copy of `round_`
  IoThreads readers_;
  IoThreads writers_;
  std::thread thread_;
};

/// Does what rank 0 assigns until it says to stop. `parse` reads the command line with rank 0's kernel files.
void serve_as_worker(Transport& transport, const std::function<Options(KernelFiles)>& parse);

}  // namespace imgfilt
