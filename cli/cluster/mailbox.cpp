#include "cli/cluster/mailbox.h"

#include <thread>

#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPieceBytes = 512 << 10;
/// For each peer, this many bytes may wait in the queue, and as many again in MPI.
constexpr std::size_t kMostUnsentBytes = 4 << 20;
constexpr int kBeatSeconds = 5;
constexpr int kMostSilentBeats = 24;

}  // namespace

Mailbox::Mailbox(Transport& transport) : transport_(transport) {
  if (transport.rank() != 0) peers_[0];
  for (int rank = 1; transport.rank() == 0 && rank < transport.ranks(); ++rank) peers_[rank];
}

void Mailbox::send(int to, Message message) {
  const std::scoped_lock lock(mutex_);
  peers_.at(to).queue.push_back(std::move(message));
}

void Mailbox::send_pieces(int to, std::uint64_t index, const InputFile& file) {
  Peer& peer = peers_.at(to);
  for (std::uint64_t offset = 0; offset < file.size(); offset += kPieceBytes) {
    const std::size_t size = std::min<std::uint64_t>(kPieceBytes, file.size() - offset);
    std::string bytes(size + kPieceTrailerBytes, 0);
    bytes.resize(size);
    file.read(offset, bytes.data(), size);
    std::unique_lock lock(mutex_);
    drained_.wait(lock, [&] { return peer.queued_bytes < kMostUnsentBytes; });
    peer.queued_bytes += size;
    peer.queue.emplace_back(Piece{index, std::move(bytes)});
  }
}

bool Mailbox::all_stopped() {
  return std::ranges::all_of(peers_, [&](const auto& entry) {
    return entry.second.has_stopped && entry.second.told_to_stop && transport_.unsent(entry.first) == 0;
  });
}

std::string Mailbox::next_envelope(Peer& peer) {
  const std::scoped_lock lock(mutex_);
  std::string envelope;
  for (bool is_full = false; !is_full && !peer.queue.empty(); peer.queue.pop_front()) {
    Message& message = peer.queue.front();
    if (const auto* piece = std::get_if<Piece>(&message)) {
      if (!envelope.empty()) break;
      peer.queued_bytes -= piece->bytes.size();
      is_full = true;
    }
    peer.told_to_stop = std::holds_alternative<Stop>(message);
    pack(std::move(message), envelope);
  }
  return envelope;
}

/// mpirun ends a job whose rank has died, but srun need not. Silence is counted in beats and not by the
/// clock, so a job that was suspended as a whole goes on.
void Mailbox::beat() {
  if (since_beat_.seconds() < kBeatSeconds) return;
  since_beat_ = {};
  const bool has_listened = std::exchange(has_collected_, false);
  for (auto& [rank, peer] : peers_) {
    if (const std::scoped_lock lock(mutex_); !peer.told_to_stop && peer.queue.empty())
      peer.queue.emplace_back(Heartbeat{});
    if (peer.has_stopped || !has_listened || ++peer.silent_beats <= kMostSilentBeats) continue;
    throw RunError("rank {} has been silent for {} seconds; run the command again with --resume", rank,
                   kBeatSeconds * kMostSilentBeats);
  }
}

void Mailbox::dispatch() {
  beat();
  for (auto& [rank, peer] : peers_) {
    std::size_t unsent = transport_.unsent(rank);
    while (unsent < kMostUnsentBytes) {
      std::string envelope = next_envelope(peer);
      if (envelope.empty()) break;
      unsent += envelope.size();
      transport_.send(rank, std::move(envelope));
    }
    is_in_transit_ = is_in_transit_ || peer.is_in_mid_file || transport_.unsent(rank) > 0;
  }
  drained_.notify_all();
}

void Mailbox::collect(const Deliver& deliver) {
  has_collected_ = true;
  for (std::size_t bytes = 0; bytes < 2 * kMostUnsentBytes;) {
    std::optional<Envelope> envelope = transport_.receive();
    if (!envelope) break;
    bytes += envelope->bytes.size();
    has_moved_bytes_ = bytes >= kPieceBytes;
    Peer& peer = peers_.at(envelope->from);
    peer.silent_beats = 0;
    for (Message& message : unpack(std::move(envelope->bytes))) {
      peer.is_in_mid_file = std::holds_alternative<Piece>(message);
      peer.has_stopped = std::holds_alternative<Stop>(message);
      if (!std::holds_alternative<Heartbeat>(message)) pause_ = {};
      deliver(envelope->from, message);
    }
  }
  is_in_transit_ = is_in_transit_ || transport_.is_receiving();
}

// Every wake-up takes time from a filtering thread, so polling slows down while no messages come.
void Mailbox::rest(Seconds affordable) {
  constexpr Seconds kShortest = 250us;
  constexpr Seconds kUsual = 2ms;
  const bool is_in_transit = std::exchange(is_in_transit_, false);
  if (std::exchange(has_moved_bytes_, false)) {
    pause_ = {};
  } else if (!is_in_transit && affordable > kUsual) {
    pause_ = affordable;
  } else {
    pause_ = std::clamp(4 * pause_, kShortest, kUsual);
  }
  std::this_thread::sleep_for(pause_);
}

void abort_on_failure(Transport& transport, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    print_error(fmt::format("rank {}: {}", transport.rank(), describe_exception(error)));
    transport.abort(static_cast<int>(ExitCode::failed));
  }
}

}  // namespace imgfilt
