#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>

#include "cli/cluster/messages.h"
#include "cli/cluster/transport.h"

namespace imgfilt {

/// A rank's traffic with its peers. Any thread may send; only the serving thread calls the rest.
class Mailbox {
 public:
  using Deliver = std::function<void(int from, Message&)>;
  using Seconds = std::chrono::duration<double>;

  /// Rank 0's peers are all the others, and theirs is rank 0.
  explicit Mailbox(Transport& transport);

  void send(int to, Message message);
  /// Sends the file in pieces, a few at a time, so it may be of any size. This waits for the serving thread.
  void send_pieces(int to, std::uint64_t index, const InputFile& file);

  /// Whether a Stop has been sent to every peer and received from each. No message follows a Stop.
  bool all_stopped();
  /// Sends what it can, and ends the job if a peer has fallen silent.
  void dispatch();
  /// Delivers some of the messages that have come. While it is not called, peers' silence is not counted.
  void collect(const Deliver& deliver);
  /// Sleeps a moment while bytes are on their way, and else for as long as the caller can afford.
  void rest(Seconds affordable = {});

 private:
  struct Peer {
    // Under the mutex:
    std::deque<Message> queue;
    std::size_t queued_bytes = 0;

    int silent_beats = 0;
    bool is_in_mid_file = false;
    bool told_to_stop = false;
    bool has_stopped = false;
  };

  /// Packs the peer's next queued messages. The result is empty if none are queued.
  std::string next_envelope(Peer& peer);
  void beat();

  Transport& transport_;
  std::map<int, Peer> peers_;
  std::mutex mutex_;
  std::condition_variable drained_;
  Stopwatch since_beat_;
  bool has_collected_ = false;    // since the last beat
  bool has_moved_bytes_ = false;  // since the last rest
  bool is_in_transit_ = false;
  Seconds pause_{};
};

/// Runs `work`. If that throws, no orderly end is possible, so this prints why and ends every rank.
void abort_on_failure(Transport& transport, const std::function<void()>& work);

}  // namespace imgfilt
