#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "cli/cluster/messages.h"
#include "cli/cluster/transport.h"

namespace imgfilt {

/// A rank's traffic with its peers. Files go in pieces, a few at a time, so they may be of any size.
class Post {
 public:
  using Deliver = std::function<void(int from, Message&)>;

  /// Rank 0's peers are all the others, and theirs is rank 0.
  explicit Post(Transport& transport);

  void send(int to, Message message);
  /// Sends the file's pieces, then the Assignment or Result. That tells of any failure to read them.
  void send(int to, Message message, InputFile file);
  /// How many messages wait for their turn.
  std::size_t backlog(int to) const { return peers_.at(to).queue.size(); }
  /// Nothing more is sent to a peer after a Stop, or expected of it after its own.
  bool all_stopped();

  /// Sends and delivers what it can, or sleeps a moment. It ends the job if a peer has fallen silent.
  void exchange(const Deliver& deliver);

 private:
  struct Parcel {
    Message message;
    std::unique_ptr<InputFile> file;
    std::uint64_t sent = 0;
  };

  struct Peer {
    std::deque<Parcel> queue;
    int silent_beats = 0;
    bool told_to_stop = false;
    bool has_stopped = false;
  };

  bool send_next(int to, Peer& peer);
  void beat();

  Transport& transport_;
  std::map<int, Peer> peers_;
  Stopwatch since_beat_;
  std::chrono::microseconds pause_{};
};

/// Runs `work`. If that throws, no orderly end is possible, so it says why and ends every rank.
void abort_on_failure(Transport& transport, const std::function<void()>& work);

}  // namespace imgfilt
