#include "cli/cluster/post.h"

#include <algorithm>
#include <thread>

#include "cli/terminal/console.h"
#include "core/error.h"

namespace imgfilt {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kPieceBytes = 512 << 10;
constexpr std::size_t kMostUnsent = 8;
constexpr int kBeatSeconds = 5;
constexpr int kMostSilentBeats = 24;

std::uint64_t index_of(const Message& message) {
  const auto* result = std::get_if<Result>(&message);
  return result != nullptr ? result->index : std::get<Assignment>(message).index;
}

void mark_failed(Message& message, const char* error) {
  if (auto* result = std::get_if<Result>(&message)) {
    result->outcome = {Status::failed, error};
  } else {
    std::get<Assignment>(message).job.error = error;
  }
}

}  // namespace

Post::Post(Transport& transport) : transport_(transport) {
  if (transport.rank() != 0) peers_[0];
  for (int rank = 1; transport.rank() == 0 && rank < transport.ranks(); ++rank) peers_[rank];
}

void Post::send(int to, Message message) { peers_.at(to).queue.push_back({std::move(message)}); }

void Post::send(int to, Message message, InputFile file) {
  peers_.at(to).queue.push_back({std::move(message), std::make_unique<InputFile>(std::move(file))});
}

bool Post::all_stopped() {
  return std::ranges::all_of(peers_, [&](const auto& entry) {
    return entry.second.has_stopped && entry.second.told_to_stop && transport_.unsent(entry.first) == 0;
  });
}

bool Post::send_next(int to, Peer& peer) {
  if (transport_.unsent(to) >= kMostUnsent || peer.queue.empty()) return false;
  Parcel& parcel = peer.queue.front();
  if (parcel.file && parcel.sent < parcel.file->size()) {
    try {
      transport_.send(
          to, pack(Piece{index_of(parcel.message), parcel.file->read_up_to(parcel.sent, kPieceBytes)}));
      parcel.sent += kPieceBytes;
      return true;
    } catch (const RunError& error) {
      mark_failed(parcel.message, error.what());
    }
  }
  peer.told_to_stop = std::holds_alternative<Stop>(parcel.message);
  transport_.send(to, pack(std::move(parcel.message)));
  peer.queue.pop_front();
  return true;
}

/// mpirun ends a job whose rank has died, but srun need not. Silence is counted in beats and not by the
/// clock, so a job that was suspended as a whole goes on.
void Post::beat() {
  if (since_beat_.seconds() < kBeatSeconds) return;
  since_beat_ = {};
  for (auto& [rank, peer] : peers_) {
    if (!peer.told_to_stop && peer.queue.empty()) send(rank, Heartbeat{});
    if (peer.has_stopped || ++peer.silent_beats <= kMostSilentBeats) continue;
    throw RunError(concat("rank ", rank, " has been silent for ", kBeatSeconds * kMostSilentBeats,
                          " seconds; run the command again with --resume"));
  }
}

void Post::exchange(const Deliver& deliver) {
  beat();
  bool was_busy = false;
  for (auto& [rank, peer] : peers_) {
    for (std::size_t count = 0; count < kMostUnsent && send_next(rank, peer); ++count) was_busy = true;
  }
  for (std::size_t count = 0; count < kMostUnsent * peers_.size(); ++count) {
    const std::optional<Envelope> envelope = transport_.receive();
    if (!envelope) break;
    Message message = unpack(envelope->bytes);
    Peer& peer = peers_.at(envelope->from);
    peer.silent_beats = 0;
    peer.has_stopped = std::holds_alternative<Stop>(message);
    deliver(envelope->from, message);
    was_busy = true;
  }
  // Every waking takes time from a thread that filters, so an idle line is looked at less and less often.
  pause_ = was_busy ? 0us : std::clamp(4 * pause_, 250us, 2000us);
  std::this_thread::sleep_for(pause_);
}

void abort_on_failure(Transport& transport, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    print_error(concat("rank ", transport.rank(), ": ", describe_exception(error)));
    transport.abort(static_cast<int>(ExitCode::failed));
  }
}

}  // namespace imgfilt
