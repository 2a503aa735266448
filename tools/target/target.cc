#include "tools/target/target.h"

#include "engine/operators/wire.h"
#include "schema/base/text.h"

namespace berth::cli {

absl::StatusOr<std::unique_ptr<Target>> Target::Open(const Options& options) {
  auto target = std::make_unique<Target>();
  target->author_ = options.host;
  const bool needs_lock = !options.dry_run && options.mode != OpenMode::kReadOnly;
  // A configuration of the command's own cannot be given to a host, but can be tried beside it.
  if (!needs_lock && !options.configuration) {
    auto host = operators::Connection::Open(options.directory);
    if (host.ok() && (*host)->host().has_plugins) {
      target->host_ = *std::move(host);
      if (options.dry_run) BERTH_RETURN_IF_ERROR(target->Ask<bool>("fork").status());
      return target;
    }
  }
  absl::StatusOr<std::unique_ptr<Scheduler>> own = Scheduler::Open(options);
  if (!absl::IsUnavailable(own.status())) {
    BERTH_ASSIGN_OR_RETURN(target->own_, std::move(own));
    return target;
  }
  auto host = operators::Connection::Open(options.directory);
  if (absl::IsNotFound(host.status())) return own.status();
  BERTH_ASSIGN_OR_RETURN(target->host_, std::move(host));
  if (options.configuration) {
    return absl::FailedPreconditionError(
        Cat("\"", target->info().host, "\" is running, and keeps its configuration; stop it first, or add --dry-run"));
  }
  return target;
}

template <typename Result, typename... Arguments>
absl::StatusOr<Result> Target::Ask(std::string_view call, const Arguments&... arguments) const {
  schema::Json given = schema::Json::Array();
  (given.Append(operators::Encode(arguments)), ...);
  BERTH_ASSIGN_OR_RETURN(const schema::Json answer, host_->Call(call, std::move(given)));
  Result result{};
  BERTH_RETURN_IF_ERROR(operators::Decode(answer, result));
  return result;
}

std::optional<Time> Target::host_time() const {
  return host_ != nullptr ? std::optional(host_->host().now) : std::nullopt;
}

absl::StatusOr<CommitResult> Target::Commit(Batch batch) {
  if (own_ != nullptr) return own_->Commit(std::move(batch));
  BatchContents& contents = BatchContents::Of(batch);
  BERTH_RETURN_IF_ERROR(contents.first_error);
  contents.author = author_;
  return Ask<CommitResult>("commit", batch);
}

absl::StatusOr<DrainResult> Target::Drain(std::string_view node, DrainOptions options) {
  if (options.by.empty()) options.by = author_;
  return own_ != nullptr ? own_->Drain(node, options) : Ask<DrainResult>("drain", node, options);
}

absl::StatusOr<FenceResult> Target::Fence(std::string_view node) {
  return own_ != nullptr ? own_->Fence(node) : Ask<FenceResult>("fence", node);
}

absl::StatusOr<RebalanceResult> Target::Rebalance(const RebalanceOptions& options) {
  return own_ != nullptr ? own_->Rebalance(options) : Ask<RebalanceResult>("rebalance", options);
}

absl::Status Target::Refresh() { return own_ != nullptr ? absl::OkStatus() : Ask<bool>("hello").status(); }

absl::Status Target::Resume() { return own_ != nullptr ? own_->Resume() : Ask<bool>("resume").status(); }

absl::StatusOr<UpgradeResult> Target::Upgrade() {
  return own_ != nullptr ? own_->Upgrade() : Ask<UpgradeResult>("upgrade");
}

absl::StatusOr<StepResult> Target::Step(Time now, size_t max_attempts) {
  return own_ != nullptr ? own_->Step(now, max_attempts) : Ask<StepResult>("step", now, max_attempts);
}

absl::StatusOr<Object> Target::Get(const ObjectRef& object) const {
  return own_ != nullptr ? own_->Get(object) : Ask<Object>("get", object);
}

absl::StatusOr<std::vector<Object>> Target::List(const Query& query) const {
  return own_ != nullptr ? own_->List(query) : Ask<std::vector<Object>>("list", query);
}

absl::Status Target::ForEach(const Query& query, const std::function<absl::Status(Object)>& visit) const {
  if (own_ != nullptr) return own_->ForEach(query, visit);
  BERTH_ASSIGN_OR_RETURN(std::vector<Object> objects, List(query));
  for (Object& object : objects) BERTH_RETURN_IF_ERROR(visit(std::move(object)));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Effect>> Target::OpenEffects() const {
  return own_ != nullptr ? own_->OpenEffects() : Ask<std::vector<Effect>>("effects");
}

absl::StatusOr<PodStatus> Target::GetPodStatus(const ObjectRef& pod) const {
  return own_ != nullptr ? own_->GetPodStatus(pod) : Ask<PodStatus>("pod", pod);
}

absl::StatusOr<std::vector<PodStatus>> Target::ListPodStatus() const {
  return own_ != nullptr ? own_->ListPodStatus() : Ask<std::vector<PodStatus>>("pods");
}

absl::StatusOr<std::vector<NodeUsage>> Target::ListNodeUsage() const {
  return own_ != nullptr ? own_->ListNodeUsage() : Ask<std::vector<NodeUsage>>("nodes");
}

absl::StatusOr<Explanation> Target::Explain(const ObjectRef& pod, const ExplainOptions& options) const {
  return own_ != nullptr ? own_->Explain(pod, options) : Ask<Explanation>("explain pod", pod, options);
}

absl::StatusOr<std::vector<Explanation>> Target::Explain(Batch pods, const ExplainOptions& options) const {
  if (own_ != nullptr) return own_->Explain(std::move(pods), options);
  BERTH_RETURN_IF_ERROR(BatchContents::Of(pods).first_error);
  return Ask<std::vector<Explanation>>("explain batch", pods, options);
}

}  // namespace berth::cli
