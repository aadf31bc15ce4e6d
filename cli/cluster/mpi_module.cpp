#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <deque>
#include <map>
#include <thread>
#include <vector>

#include "cli/cluster/transport.h"
#include "core/base/error.h"

namespace imgfilt {
namespace {

/// MPI's own error handler stays in force: any failure ends the job.
class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(int usable_cores) {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    if (level < MPI_THREAD_SERIALIZED) throw RunError("this MPI cannot be used by a program with threads");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
    outgoing_.resize(ranks_);
    share_host(usable_cores);
  }

  int rank() const override { return rank_; }
  int ranks() const override { return ranks_; }
  HostShare host_share() const override { return share_; }

  void send(int to, std::string bytes) override {
    Transfer& sending = outgoing_[to].emplace_back(Transfer{std::move(bytes)});
    MPI_Isend(sending.bytes.data(), static_cast<int>(sending.bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
              &sending.request);
  }

  std::size_t unsent(int to) override {
    std::deque<Transfer>& queue = outgoing_[to];
    while (!queue.empty() && queue.front().is_done()) queue.pop_front();
    std::size_t bytes = 0;
    for (const Transfer& sending : queue) bytes += sending.bytes.size();
    return bytes;
  }

  // A long message comes only as fast as its sender pushes it, and never if that host has vanished. So its
  // transfer is started here, and a later call returns the message if it is not yet whole.
  std::optional<Envelope> receive() override {
    for (;;) {
      for (auto& [from, queue] : incoming_) {
        if (!queue.front().is_done()) continue;
        Envelope envelope{from, std::move(queue.front().bytes)};
        queue.pop_front();
        if (queue.empty()) incoming_.erase(envelope.from);
        return envelope;
      }
      int found = 0;
      MPI_Status status;
      // Open MPI looks first and makes progress after, so only a second look sees what has just come.
      for (int look = 0; look < 2 && found == 0; ++look)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, &status);
      if (found == 0) return std::nullopt;
      int size = 0;
      MPI_Get_count(&status, MPI_BYTE, &size);
      Transfer& arriving = incoming_[status.MPI_SOURCE].emplace_back(Transfer{std::string(size, 0)});
      MPI_Irecv(arriving.bytes.data(), size, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD,
                &arriving.request);
    }
  }

  bool is_receiving() const override { return !incoming_.empty(); }

  void finish() override {
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
    // Over UCX, a rank of this MPICH stops answering once its own connections are closed, and a peer that
    // closes later then waits for ever. So every pair gets something to close, and all start when none is
    // listening.
    for (int distance = 1; distance < ranks_; ++distance) {
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, (rank_ + distance) % ranks_, 1, nullptr, 0, MPI_BYTE,
                   (rank_ + ranks_ - distance) % ranks_, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
#endif
    MPI_Finalize();
  }

  void abort(int exit_code) override { MPI_Abort(MPI_COMM_WORLD, exit_code); }

 private:
  struct Transfer {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;

    bool is_done() {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    }
  };

  /// Divides this rank's cores among the ranks that may run on them. Ranks that are bound apart share none.
  void share_host(int usable_cores) {
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &share_.place);
    MPI_Comm_size(host, &share_.processes);
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
    std::vector<cpu_set_t> all(share_.processes);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, host);
    MPI_Comm_free(&host);
    const auto overlaps = [&](cpu_set_t other) {
      CPU_AND(&other, &other, &own);
      return CPU_COUNT(&other) > 0;
    };
    const int sharers = std::max(1, static_cast<int>(std::ranges::count_if(all, overlaps)));
    const auto before = std::count_if(all.begin(), all.begin() + share_.place, overlaps);
    share_.cores = std::max(1, usable_cores / sharers + (before < usable_cores % sharers ? 1 : 0));
    for (cpu_set_t& other : all) CPU_OR(&own, &own, &other);
    share_.cores_of_all = CPU_COUNT(&own);
  }

  int rank_ = 0;
  int ranks_ = 1;
  HostShare share_;
  std::vector<std::deque<Transfer>> outgoing_;
  std::map<int, std::deque<Transfer>> incoming_;
};

}  // namespace
}  // namespace imgfilt

extern "C" imgfilt::Transport* imgfilt_start_mpi(int usable_cores) {
  static imgfilt::MpiTransport transport(usable_cores);
  return &transport;
}
