#pragma once

#include "cli/cluster/mailbox.h"
#include "core/base/peers.h"

namespace imgfilt {

/// The ranks that divide one image. If any of them fails, all stop, with its message.
class RankPeers final : public Peers {
 public:
  RankPeers(const Transport& transport, Mailbox& mailbox)
      : Peers(transport.rank(), transport.ranks()), mailbox_(mailbox) {}

  bool can_exchange() const override { return true; }

  /// Does this rank's part of the job.
  Outcome perform(Engine& engine, Round round, const Job& job);
  /// For the thread that serves the mailbox.
  void take(int from, Share share);

 private:
  std::string exchange_bytes(std::string own, const Combine& combine) override;
  /// Sends to rank 0, or from it to all others. The mutex must be held.
  void send(const Share& share);

  Mailbox& mailbox_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<int, std::string> received_;  // by rank
  std::string error_;
  std::stop_source stop_;
};

}  // namespace imgfilt
