#include "cli/cluster/ranks.h"

#include <pthread.h>

#include <atomic>

#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"

namespace imgfilt {
namespace {

constexpr std::size_t kReaders = 4;
constexpr std::size_t kWriters = 8;
/// Once this many bytes are unwritten, results wait with the workers until the disk has caught up.
constexpr std::size_t kMostUnwrittenBytes = 16 << 20;

/// A worker's neighbouring files go to the same thread, which then wakes once for all of them.
std::size_t io_key(int rank, std::size_t index) { return rank + index / 32; }

}  // namespace

struct Coordinator::ActiveRound {
  enum class Owner : std::uint8_t { nobody, here, worker, ended };

  explicit ActiveRound(const Round& round)
      : round(round), size(round.jobs.size()), owners(size), progress(size, round.options.quiet) {
    for (const Job* job : round.jobs)
      can_be_sent.push_back(
          job->has_regular_input &&
          (round.options.shared_fs || !(has_side_mask(job->input) || has_store_name(job->output) ||
                                        !store_metadata_path(job->input).empty())));
  }

  /// Claims a file that has no owner. Returns whether the file now belongs to `owner`.
  bool claim(std::size_t index, Owner owner) {
    Owner before = Owner::nobody;
    return owners[index].compare_exchange_strong(before, owner) || before == owner;
  }

  const Round& round;  // gone once every file has ended
  std::size_t size;
  std::vector<std::atomic<Owner>> owners;
  /// Rank 0 itself filters a pipe, which can block, a Zarr store, and a file with a mask beside it that no
  /// worker can read.
  std::vector<bool> can_be_sent;
  Progress progress;
  std::size_t next = 0;   // the first file that the serving thread has not looked at
  std::size_t ended = 0;  // under the coordinator's mutex
};

/// A file that a worker has.
struct Coordinator::RemoteFile {
  std::shared_ptr<ActiveRound> active;
  FileIdentity input;
  std::unique_ptr<OutputFile> output;
  std::string error;
};

Coordinator::Coordinator(Transport& transport)
    : transport_(transport), mailbox_(transport), readers_(kReaders), writers_(kWriters) {
  for (int rank = 1; rank < transport.ranks(); ++rank) workers_[rank];
  thread_ = std::thread([this] { abort_on_failure(transport_, [this] { serve(); }); });
  pthread_setname_np(thread_.native_handle(), "serving");  // for `top -H` and the benchmark
}

Coordinator::~Coordinator() {
  std::unique_lock lock(mutex_);
  for_all_ = Stop{};
  lock.unlock();
  thread_.join();
}

void Coordinator::start_workers(const Options& options) {
  for (const std::shared_ptr<SideFile>& side : options.side_files) {
    if (!options.shared_fs && transport_.ranks() > 1 &&
        (SideFiles::beside(side->path).matter() || !store_metadata_path(side->path).empty()))
      throw UsageError("{} is several files, which the other ranks can read only with --shared-fs",
                       side->path);
  }
  KernelFiles files = files_for_workers(options);
  std::unique_lock lock(mutex_);
  for_all_ = Setup{IMGFILT_VERSION, options.fingerprint, std::move(files)};
  changed_.wait(lock, [&] { return std::ssize(answers_) == transport_.ranks() - 1; });
  for (const auto& [rank, answer] : answers_) {
    if (!answer.error.empty()) throw RunError("rank {}: {}", rank, answer.error);
  }
}

void Coordinator::run(Engine& engine, const Round& round) {
  const auto active = std::make_shared<ActiveRound>(round);
  engine.files = divide_up<std::size_t>(active->size, transport_.ranks());
  const auto work_here = [&](std::size_t index) {
    // If rank 0's backend has died, it takes only the files that no worker can, so that they fail instead of
    // waiting.
    const bool is_better_sent = engine.backend_has_failed() && all_threads_ > 0 && active->can_be_sent[index];
    if (is_better_sent && active->owners[index] != ActiveRound::Owner::here) return;
    if (!active->claim(index, ActiveRound::Owner::here)) return;
    end(*active, index, perform_here(engine, round, *round.jobs[index]), 0);
  };
  std::unique_lock lock(mutex_);
  round_ = active;
  // A worker that withdraws gives files back, so the list is gone through again.
  while (active->ended < active->size) {
    const std::size_t withdrawals = withdrawals_;
    lock.unlock();
    try {
      run_side_by_side(active->size, engine.threads(), work_here);
    } catch (const std::exception& error) {
      lock.lock();
      failure_ = describe_exception(error);  // only the serving thread may call MPI, and it ends the job
      lock.unlock();
      if (!workers_.empty()) thread_.join();
      throw;
    }
    lock.lock();
    changed_.wait(lock, [&] { return active->ended == active->size || withdrawals_ != withdrawals; });
  }
  round_.reset();
  active->progress.clear();
}

void Coordinator::run_in_parts(Engine& engine, const Round& round) {
  for (int rank = 1; rank < transport_.ranks(); ++rank)
    mailbox_.send(rank,
                  Assignment{.action = round.action, .files = 1, .job = *round.jobs[0], .is_divided = true});
  round.done(0, peers_.perform(engine, round, *round.jobs[0]));
}

void Coordinator::end(ActiveRound& active, std::size_t index, Outcome outcome, int rank) {
  outcome.rank = rank;
  active.owners[index] = ActiveRound::Owner::ended;
  active.progress.finish_file(1);
  active.round.done(index, outcome);
  const std::scoped_lock lock(mutex_);
  if (++active.ended == active.size) changed_.notify_all();
}

void Coordinator::serve() {
  while (!mailbox_.all_stopped()) {
    if (writers_.held_bytes() < kMostUnwrittenBytes)
      mailbox_.collect([&](int from, Message& message) { take(from, message); });
    std::unique_lock lock(mutex_);
    if (!failure_.empty()) throw RunError(failure_);
    const std::optional<Message> for_all = std::exchange(for_all_, std::nullopt);
    serving_ = round_;
    lock.unlock();
    for (auto& [rank, worker] : workers_) {
      if (for_all) mailbox_.send(rank, *for_all);
      if (serving_) hand_out(rank, worker);
    }
    // The pause is chosen before the dispatch, since a reader may finish just after the dispatch.
    const Mailbox::Seconds pause = readers_.are_busy() ? Mailbox::Seconds() : affordable_pause();
    mailbox_.dispatch();
    readers_.start();
    writers_.start();
    mailbox_.rest(pause);
  }
}

/// How long the serving thread may sleep: a quarter of the time until the first worker's queue runs dry.
Mailbox::Seconds Coordinator::affordable_pause() const {
  double seconds = 0.2;
  for (const auto& [rank, worker] : workers_) {
    if (worker.threads == 0) continue;
    const double waiting = static_cast<double>(worker.files) / static_cast<double>(worker.threads) - 1;
    seconds = std::min(seconds, waiting * worker.file_seconds);
  }
  return Mailbox::Seconds(seconds / 4);
}

void Coordinator::take(int from, Message& message) {
  std::visit(Overloaded{
                 [&](Ready& ready) {
                   all_threads_ += workers_[from].threads = ready.threads;
                   const std::scoped_lock lock(mutex_);
                   answers_[from] = ready;
                   changed_.notify_all();
                 },
                 [&](Piece& piece) {
                   const std::size_t size = piece.bytes.size();
                   auto write = [remote = remote_files_.at(piece.index), bytes = std::move(piece.bytes)] {
                     if (remote->error.empty())
                       remote->error = attempt([&](Outcome&) { remote->output->write(bytes); }).error;
                   };
                   writers_.add(io_key(from, piece.index), std::move(write), size);
                 },
                 [&](Share& share) { peers_.take(from, std::move(share)); },
                 [&](Result& result) { take_result(from, result); },
                 [&](Withdrawal& withdrawal) { take_withdrawal(from, withdrawal); },
                 [](auto&) {},
             },
             message);
}

void Coordinator::take_result(int from, Result& result) {
  Rank& worker = workers_[from];
  --worker.files;
  // The estimate rises at once and falls slowly, so that few slow files are ever queued on one worker.
  worker.file_seconds = std::max(result.outcome.seconds, 0.75 * worker.file_seconds);
  const std::size_t index = result.index;
  writers_.add(io_key(from, index), [this, from, remote = remote_files_.extract(index).mapped(),
                                     result = std::move(result)] { settle(*remote, from, result); });
}

void Coordinator::take_withdrawal(int from, const Withdrawal& withdrawal) {
  all_threads_ -= std::exchange(workers_[from].threads, 0);
  const std::shared_ptr<ActiveRound> active = remote_files_.extract(withdrawal.index).mapped()->active;
  active->owners[withdrawal.index] = ActiveRound::Owner::nobody;
  active->next = std::min<std::size_t>(active->next, withdrawal.index);
  const std::scoped_lock lock(mutex_);
  ++withdrawals_;
  changed_.notify_all();
}

/// A worker gets files in groups, ahead of need. Towards the end it gets ever fewer, because a file that
/// waits in its queue could have been done by a rank that is free.
void Coordinator::hand_out(int rank, Rank& worker) {
  constexpr double kSecondsAhead = 0.5;
  constexpr double kMostAhead = 128;  // for each thread
  if (worker.threads == 0) return;
  ActiveRound& active = *serving_;
  const double by_time = worker.file_seconds > 0 ? kSecondsAhead / worker.file_seconds : 1;
  const std::size_t by_share = (active.size - active.next) / (2 * (all_threads_ + 1));
  const std::size_t ahead =
      worker.threads * std::min(static_cast<std::size_t>(std::clamp(by_time, 1.0, kMostAhead)), by_share);
  if (worker.files > worker.threads + ahead * 3 / 4) return;
  for (; active.next < active.size && worker.files < worker.threads + ahead; ++active.next) {
    if (active.owners[active.next] != ActiveRound::Owner::nobody || !active.can_be_sent[active.next])
      continue;
    if (!active.claim(active.next, ActiveRound::Owner::worker)) continue;
    send_file(rank, active.next);
    ++worker.files;
  }
}

void Coordinator::send_file(int rank, std::size_t index) {
  const Round& round = serving_->round;
  Assignment assignment{index, round.action, divide_up<std::size_t>(serving_->size, transport_.ranks()),
                        round.statistics, *round.jobs[index]};
  const auto remote = remote_files_[index] = std::make_shared<RemoteFile>(
      RemoteFile{serving_, {}, std::make_unique<OutputFile>(assignment.job.output, round.options.in_place)});
  if (round.options.shared_fs) return mailbox_.send(rank, std::move(assignment));
  readers_.add(io_key(rank, index), [this, rank, remote, assignment = std::move(assignment)]() mutable {
    assignment.job.error = attempt([&](Outcome&) {
                             const InputFile input(assignment.job.input);
                             remote->input = input.identity();
                             assignment.side_files = SideFiles::beside(input.path());
                             assignment.output_takes_side_files = remote->output->takes_side_files();
                             mailbox_.send_pieces(rank, assignment.index, input);
                           }).error;
    mailbox_.send(rank, std::move(assignment));
  });
}

void Coordinator::settle(RemoteFile& remote, int from, Result result) {
  const Round& round = remote.active->round;
  Outcome outcome = attempt([&](Outcome& settled) {
    settled = std::move(result.outcome);
    if (settled.failed() || round.action != Action::filter) return;
    if (!remote.error.empty()) throw RunError(remote.error);
    if (!round.options.shared_fs) {
      remote.output->seal();
    } else if (!result.sealed_output.empty()) {
      remote.input = result.input;
      remote.output->adopt(result.sealed_output);
    }
    remote.output->side_texts = std::move(result.side_texts);
    round.commit(*round.jobs[result.index], remote.input, *remote.output);
  });
  remote.output.reset();
  if (!result.sealed_output.empty()) mailbox_.send(from, Receipt{result.index});
  end(*remote.active, result.index, std::move(outcome), from);
}

}  // namespace imgfilt
