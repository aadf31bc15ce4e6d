#include "cli/cluster/coordinator.h"

#include <atomic>

#include "cli/batch/scheduler.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "core/error.h"
#include "core/overloaded.h"

namespace imgfilt {
namespace {

/// Anything else is left to rank 0's own threads: opening a pipe can block for any time.
bool is_plain_file(const Job& job) {
  return job.error.empty() && FileIdentity::of(job.input).value_or(FileIdentity()).regular;
}

}  // namespace

struct Coordinator::ActiveRound {
  enum class Owner : std::uint8_t { nobody, here, worker };

  ActiveRound(const Options& options, const Round& round)
      : options(options),
        round(round),
        size(round.jobs.size()),
        owners(size),
        progress(size, options.quiet) {}

  /// True also if it is the owner's already.
  bool claim(std::size_t index, Owner owner) {
    Owner before = Owner::nobody;
    return owners[index].compare_exchange_strong(before, owner) || before == owner;
  }

  const Options& options;
  const Round& round;  // gone once every file has ended
  std::size_t size;
  std::vector<std::atomic<Owner>> owners;
  Progress progress;
  std::size_t next = 0;   // the first that the serving thread has not looked at
  std::size_t ended = 0;  // under the coordinator's mutex
};

Coordinator::Coordinator(Transport& transport) : transport_(transport), post_(transport) {
  for (int rank = 1; rank < transport.ranks(); ++rank) workers_[rank];
  thread_ = std::thread([this] { abort_on_failure(transport_, [this] { serve(); }); });
}

Coordinator::~Coordinator() {
  std::unique_lock lock(mutex_);
  for_all_ = Stop{};
  lock.unlock();
  thread_.join();
}

void Coordinator::start_workers(const Options& options) {
  std::unique_lock lock(mutex_);
  for_all_ = Setup{IMGFILT_VERSION, options.recipe, options.kernel_files};
  changed_.wait(lock, [&] { return std::ssize(answers_) == transport_.ranks() - 1; });
  for (const auto& [rank, answer] : answers_) {
    if (!answer.error.empty()) throw RunError(concat("rank ", rank, ": ", answer.error));
  }
}

void Coordinator::run(Engine& engine, const Round& round) {
  const auto active = std::make_shared<ActiveRound>(engine.options(), round);
  engine.expect_files(divide_up<std::size_t>(active->size, transport_.ranks()));
  std::unique_lock lock(mutex_);
  round_ = active;
  lock.unlock();
  try {
    run_side_by_side(active->size, engine.threads(), [&](std::size_t index) {
      if (!active->claim(index, ActiveRound::Owner::here)) return;
      end(*active, index, perform_here(engine, round, *round.jobs[index]), 0);
    });
  } catch (const std::exception& error) {
    lock.lock();
    failure_ = describe_exception(error);  // only the serving thread may call MPI, and it ends the job
    lock.unlock();
    if (!workers_.empty()) thread_.join();
    throw;
  }
  lock.lock();
  changed_.wait(lock, [&] { return active->ended == active->size; });
  round_.reset();
  active->progress.clear();
}

void Coordinator::end(ActiveRound& active, std::size_t index, Outcome outcome, int rank) {
  outcome.rank = rank;
  active.progress.finish_file(1);
  active.round.done(index, outcome);
  const std::scoped_lock lock(mutex_);
  if (++active.ended == active.size) changed_.notify_all();
}

void Coordinator::serve() {
  while (!post_.all_stopped()) {
    std::unique_lock lock(mutex_);
    if (!failure_.empty()) throw RunError(failure_);
    const std::optional<Message> for_all = std::exchange(for_all_, std::nullopt);
    serving_ = round_;
    lock.unlock();
    for (const auto& [rank, worker] : workers_) {
      if (for_all) post_.send(rank, *for_all);
      if (serving_) hand_out(rank);
    }
    post_.exchange([&](int from, Message& message) { take(from, message); });
  }
}

void Coordinator::take(int from, Message& message) {
  std::visit(Overloaded{
                 [&](Ready& ready) {
                   workers_[from].threads = ready.threads;
                   all_threads_ += ready.threads;
                   const std::scoped_lock lock(mutex_);
                   answers_[from] = ready;
                   changed_.notify_all();
                 },
                 [&](Piece& piece) {
                   Loan& loan = loans_.at(piece.index);
                   if (loan.error.empty())
                     loan.error = attempt([&](Outcome&) { loan.output->write(piece.bytes); }).error;
                 },
                 [&](Result& result) { settle(from, result); },
                 [](auto&) {},
             },
             message);
}

/// A worker gets files ahead, enough to cover the round trip. Towards the end it gets none, because a file
/// that waits in its queue could have been done by a rank that is free.
void Coordinator::hand_out(int rank) {
  constexpr double kRoundTripSeconds = 0.01;
  constexpr double kMostAhead = 16;
  constexpr std::size_t kMostBacklog = 8;
  Rank& worker = workers_[rank];
  ActiveRound& active = *serving_;
  for (; active.next < active.size; ++active.next) {
    if (active.owners[active.next] != ActiveRound::Owner::nobody) continue;
    const auto ahead = static_cast<std::size_t>(
        worker.threads * std::clamp(kRoundTripSeconds / worker.last_seconds, 1.0, kMostAhead));
    const bool is_near_end = active.size - active.next <= 2 * static_cast<std::size_t>(all_threads_);
    if (worker.files >= worker.threads + (is_near_end ? 0 : ahead)) return;
    if (post_.backlog(rank) >= kMostBacklog) return;
    if (!is_plain_file(*active.round.jobs[active.next])) continue;
    if (active.claim(active.next, ActiveRound::Owner::worker)) lend(rank, active.next);
  }
}

void Coordinator::lend(int rank, std::size_t index) {
  const Round& round = serving_->round;
  const Options& options = serving_->options;
  const Job& job = *round.jobs[index];
  const Outcome outcome = attempt([&](Outcome&) {
    const Assignment assignment{
        index, round.action, divide_up<std::size_t>(serving_->size, transport_.ranks()), round.maxima, job};
    Loan loan{{}, std::make_unique<OutputFile>(job.output, options.in_place)};
    if (options.shared_fs) {
      post_.send(rank, assignment);
    } else {
      InputFile input(job.input);
      loan.input = input.identity();
      post_.send(rank, assignment, std::move(input));
    }
    loans_[index] = std::move(loan);
    ++workers_[rank].files;
  });
  if (outcome.failed()) end(*serving_, index, outcome, 0);
}

void Coordinator::settle(int from, Result& result) {
  Loan loan = std::move(loans_.extract(result.index).mapped());
  --workers_[from].files;
  workers_[from].last_seconds = std::max(result.outcome.seconds, 1e-6);
  const Round& round = serving_->round;
  Outcome outcome = attempt([&](Outcome& settled) {
    settled = std::move(result.outcome);
    if (settled.failed() || round.action != Action::filter) return;
    if (!loan.error.empty()) throw RunError(loan.error);
    if (!serving_->options.shared_fs) {
      loan.output->seal();
    } else if (!result.sealed_output.empty()) {
      loan.input = result.input;
      loan.output->adopt(result.sealed_output);
    }
    round.commit(*round.jobs[result.index], loan.input, *loan.output);
  });
  loan.output.reset();
  if (!result.sealed_output.empty()) post_.send(from, Receipt{result.index});
  end(*serving_, result.index, std::move(outcome), from);
}

}  // namespace imgfilt
