#include "engine/controllers/cron/cron_controller.h"

#include <algorithm>

#include "engine/controllers/workloads/job.h"
#include "schema/base/cron_schedule.h"
#include "schema/base/scalars.h"

namespace berth::controllers {
namespace {

using schema::Json;

// Subjects are "namespace/name/uid", and each CronJob has the first note from when it is first seen.
// The last time that a Job was made for, or -1. It is in the commit that makes the Job, and it never goes back, so no
// time runs twice.
constexpr state::NoteTable<int64_t> kLastScheduled{{"cron"}};
constexpr state::NoteTable<int64_t> kLastSuccess{{"cron-success"}};
constexpr state::TimerKind kNextRun{{"cron"}, state::Clock::kWall};
// A later time than this, in 2200, is never waited for. It keeps due times in range.
constexpr int64_t kLastTime = 7'258'118'400;

std::string_view PathOf(std::string_view subject) { return subject.substr(0, subject.rfind('/')); }

class CronController final : public Controller {
 public:
  explicit CronController(Wiring& wiring) : Controller(wiring), wiring_(wiring) {
    wiring.OnTimer(kNextRun,
                   [this](const std::string& subject) { actions_.Revisit(Cat("CronJob/", PathOf(subject))); });
  }

  void Reconcile(const Changes& changes) override {
    std::set<std::string> paths;
    changes.ForEachOf("CronJob", [&](std::string_view path) { paths.emplace(path); });
    changes.ForEachOf("Job", [&](std::string_view path) {
      std::string over = CronJobOver(path);
      if (state_.catalog().Find(Cat("CronJob/", over)) != nullptr) paths.insert(std::move(over));
    });
    for (const std::string& path : paths) actions_.StatusChanged(Cat("CronJob/", path));
    if (state_.header().paused) return;
    if (changes.everything) {
      state_.catalog().ForEach("CronJob/", [&](const StoredObject& object) {
        paths.insert(Cat(object.namespace_name(), "/", object.name()));
      });
      state_.notes().ForEach(kLastScheduled, "",
                             [&](std::string_view subject, int64_t) { paths.emplace(PathOf(subject)); });
    }
    for (const std::string& path : paths) Review(path);
  }

  Json StatusOf(const StoredObject& object) const override {
    if (object->body_type() != fb::Body::CronJob) return {};
    Json status = Json::Object({{"active", Json()}});
    for (const StoredObject* job : JobsOf(object)) {
      if (workloads::OutcomeOf(state_, *job)) continue;
      status["active"].Append(Json::Object({{"apiVersion", "batch/v1"},
                                            {"kind", "Job"},
                                            {"name", job->name()},
                                            {"namespace", job->namespace_name()},
                                            {"uid", job->uid()}}));
    }
    if (const int64_t time = LastScheduled(object); time >= 0)
      status["lastScheduleTime"] = schema::FormatTimestamp(time);
    if (const auto time = state_.notes().Find(kLastSuccess, SubjectOf(object)))
      status["lastSuccessfulTime"] = schema::FormatTimestamp(*time);
    return status;
  }

 private:
  static std::string SubjectOf(const StoredObject& object) {
    return Cat(object.namespace_name(), "/", object.name(), "/", object.uid());
  }

  std::vector<const StoredObject*> JobsOf(const StoredObject& object) const {
    return state_.catalog().ControlledBy(ManifestKeyOf(object), object.uid(), "Job");
  }

  // A dump goes on from its status.
  int64_t LastScheduled(const StoredObject& object) const {
    return std::max(state_.notes().Find(kLastScheduled, SubjectOf(object)).value_or(-1),
                    object.body<fb::CronJob>().last_schedule_time().value_or(-1));
  }

  // A Job that has gone is known only by its name.
  std::string CronJobOver(std::string_view job_path) const {
    const StoredObject* job = state_.catalog().Find(Cat("Job/", job_path));
    const fb::OwnerReference* owner = job == nullptr ? nullptr : ControllerOf(*job);
    return owner == nullptr ? std::string(job_path.substr(0, job_path.rfind('-')))
                            : Cat(job->namespace_name(), "/", View(owner->name()));
  }

  void DeleteJob(const StoredObject& job) { actions_.Delete(RefOfManifestKey(ManifestKeyOf(job))); }

  void Review(const std::string& path) {
    const std::string key = Cat("CronJob/", path);
    const StoredObject* object = state_.catalog().Find(key);
    std::vector<std::string> gone;
    state_.notes().ForEach(kLastScheduled, Cat(path, "/"), [&](std::string_view subject, int64_t) {
      if (object == nullptr || subject != SubjectOf(*object)) gone.emplace_back(subject);
    });
    for (const std::string& subject : gone) {
      for (const StoredObject* job : state_.catalog().ControlledBy(key, subject.substr(path.size() + 1), "Job"))
        DeleteJob(*job);
      actions_.CancelTimer(kNextRun, subject);
      actions_.DeleteNote(kLastScheduled, subject);
      actions_.DeleteNote(kLastSuccess, subject);
    }
    if (object == nullptr || (*object)->body_type() != fb::Body::CronJob) return;
    NoteScheduled(*object, LastScheduled(*object));
    Schedule(*object, ClearAwayHistory(*object));
  }

  // Zero would read as no note while the timer is armed.
  void NoteScheduled(const StoredObject& object, int64_t time) {
    actions_.PutNote(kLastScheduled, SubjectOf(object), time > 0 ? time : -1);
  }

  // Returns the Jobs that are still active.
  std::vector<const StoredObject*> ClearAwayHistory(const StoredObject& object) {
    const auto& spec = object.body<fb::CronJob>();
    std::vector<const StoredObject*> jobs = JobsOf(object);
    std::ranges::reverse(jobs);
    std::ranges::stable_sort(jobs, std::greater<>(),
                             [](const StoredObject* job) { return job->metadata().creation_timestamp(); });
    std::vector<const StoredObject*> active;
    int64_t successes = spec.successful_jobs_history_limit();
    int64_t failures = spec.failed_jobs_history_limit();
    for (const StoredObject* job : jobs) {
      const std::optional<workloads::JobOutcome> outcome = workloads::OutcomeOf(state_, *job);
      if (!outcome) {
        active.push_back(job);
        continue;
      }
      if (outcome->succeeded && outcome->time > state_.notes().Find(kLastSuccess, SubjectOf(object)).value_or(0))
        actions_.PutNote(kLastSuccess, SubjectOf(object), outcome->time);
      if (--(outcome->succeeded ? successes : failures) < 0) DeleteJob(*job);
    }
    return active;
  }

  void Schedule(const StoredObject& object, const std::vector<const StoredObject*>& active) {
    const auto& spec = object.body<fb::CronJob>();
    const absl::StatusOr<schema::CronSchedule> schedule = schema::CronSchedule::Parse(View(spec.schedule()));
    const std::optional<absl::TimeZone> zone = schema::FindTimeZone(View(spec.time_zone()));
    if (spec.suspend() || object.metadata().deletion_timestamp() || !schedule.ok() || !zone)
      return actions_.CancelTimer(kNextRun, SubjectOf(object));

    const int64_t now = state_.wall_seconds();
    const int64_t last = LastScheduled(object);
    int64_t after = std::clamp<int64_t>(last >= 0 ? last : object.metadata().creation_timestamp(), 0, kLastTime);
    // Of the times that were missed, only the latest is run.
    if (const std::optional<int64_t> due = schedule->Latest(after, now, *zone)) {
      const bool too_late = now - *due > spec.starting_deadline_seconds().value_or(INT64_MAX);
      const bool forbidden = !active.empty() && spec.concurrency_policy() == fb::ConcurrencyPolicy::Forbid;
      if (!too_late && !forbidden) Run(object, *due, *zone, active);
      after = *due;
    }
    const int64_t next = schedule->Next(after, *zone).value_or(INT64_MAX);
    next > kLastTime ? actions_.CancelTimer(kNextRun, SubjectOf(object))
                     : actions_.SetTimer(kNextRun, SubjectOf(object), next * 1000 - state_.Now(state::Clock::kWall));
  }

  void Run(const StoredObject& object, int64_t time, const absl::TimeZone& zone,
           const std::vector<const StoredObject*>& active) {
    const auto& spec = object.body<fb::CronJob>();
    NoteScheduled(object, time);
    const std::string name = Cat(object.name(), "-", time / 60);
    if (state_.UidOf("Job", object.namespace_name(), name)) return;

    const Json from = Json::Parse(View(spec.job_template_json())).value_or(Json());
    Json metadata = Json::Object({{"name", name}, {"namespace", object.namespace_name()}});
    for (const std::string_view field : {"labels", "annotations"}) {
      if (const Json& map = from.At("metadata").At(field); !map.is_null()) metadata[field] = map;
    }
    metadata["annotations"]["batch.kubernetes.io/cronjob-scheduled-timestamp"] =
        zone == absl::UTCTimeZone() ? schema::FormatTimestamp(time)
                                    : absl::FormatTime(absl::RFC3339_sec, absl::FromUnixSeconds(time), zone);
    metadata["ownerReferences"].Append(Json::Object({{"apiVersion", "batch/v1"},
                                                     {"kind", "CronJob"},
                                                     {"name", object.name()},
                                                     {"uid", object.uid()},
                                                     {"controller", true}}));
    absl::StatusOr<schema::Manifest> job = schema::ReadManifest(
        Json::Object({{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"metadata", metadata}, {"spec", from.At("spec")}}),
        {.source = "jobTemplate", .stored = true});
    if (!job.ok()) return actions_.AddHistory(object, "error", Cat("cannot make a Job: ", job.status().message()));
    if (spec.concurrency_policy() == fb::ConcurrencyPolicy::Replace && !active.empty()) {
      for (const StoredObject* running : active) DeleteJob(*running);
    } else if (const absl::Status admitted = wiring_.Admit({object, *job}); !admitted.ok()) {
      return actions_.AddHistory(object, "error", Cat("cannot make a Job: ", admitted.message()));
    }
    actions_.AddHistory(object, "started", Cat("Job ", name));
    actions_.Apply(*std::move(job));
  }

  const Wiring& wiring_;
};

}  // namespace

std::unique_ptr<Controller> MakeCronController(Wiring& wiring) {
  if (!wiring.state.settings().workload_controllers) return nullptr;
  return std::make_unique<CronController>(wiring);
}

}  // namespace berth::controllers
