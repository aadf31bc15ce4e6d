#include "cli/cluster/rank_peers.h"

namespace imgfilt {

void RankPeers::send(const Share& share) {
  for (int to = index == 0 ? 1 : 0; to < (index == 0 ? count : 1); ++to) mailbox_.send(to, share);
}

void RankPeers::take(int from, Share share) {
  const std::scoped_lock lock(mutex_);
  if (share.error.empty()) {
    received_[from] = std::move(share.bytes);
  } else if (error_.empty()) {
    error_ = share.error;
    stop_.request_stop();
  }
  changed_.notify_all();
}

std::string RankPeers::exchange_bytes(std::string own, const Combine& combine) {
  std::unique_lock lock(mutex_);
  if (index == 0)
    received_[0] = std::move(own);
  else if (error_.empty())
    send({std::move(own)});
  changed_.wait(lock, [&] { return !error_.empty() || std::ssize(received_) == (index == 0 ? count : 1); });
  if (!error_.empty()) throw RunError(error_);
  std::vector<std::string> all;
  for (auto& [rank, bytes] : std::exchange(received_, {})) all.push_back(std::move(bytes));
  if (index > 0) return std::move(all[0]);
  // The serving thread needs the mutex to go on, and its heartbeats must not wait for a long merge.
  lock.unlock();
  Share answer{combine(all)};
  lock.lock();
  send(answer);
  return std::move(answer.bytes);
}

Outcome RankPeers::perform(Engine& engine, Round round, const Job& job) {
  round.peers = this;
  round.stop = stop_.get_token();
  engine.files = 1;
  Outcome outcome = perform_here(engine, round, job);
  const std::scoped_lock lock(mutex_);
  if (!outcome.failed()) return outcome;
  if (!error_.empty()) outcome.error = error_;
  if (index == 0 || error_.empty())
    send({{}, index == 0 ? outcome.error : fmt::format("rank {}: {}", index, outcome.error)});
  return outcome;
}

}  // namespace imgfilt
