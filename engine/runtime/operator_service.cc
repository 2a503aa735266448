#include "engine/runtime/operator_service.h"

#include <tuple>

#include "engine/operators/wire.h"
#include "schema/base/text.h"

namespace berth {
namespace {

using schema::Json;

// Decodes the arguments, calls `call` with them, and encodes what it returns.
template <typename... Arguments, typename Call>
absl::StatusOr<Json> With(const Json& given, Call call) {
  if (given.items().size() != sizeof...(Arguments)) return operators::Malformed();
  std::tuple<Arguments...> arguments;
  absl::Status status;
  [[maybe_unused]] auto next = given.items().begin();
  std::apply([&](auto&... each) { (status.Update(operators::Decode(*next++, each)), ...); }, arguments);
  BERTH_RETURN_IF_ERROR(status);
  auto result = std::apply(call, std::move(arguments));
  if constexpr (std::is_same_v<decltype(result), absl::Status>) {
    BERTH_RETURN_IF_ERROR(result);
    return Json();
  } else {
    BERTH_RETURN_IF_ERROR(result.status());
    return operators::Encode(*result);
  }
}

class OperatorCalls final : public operators::Listener::Conversation {
 public:
  OperatorCalls(Scheduler& host, const Options& options) : host_(host), options_(options) {}

  std::string Answer(std::string_view line) override {
    absl::StatusOr<Json> result = Run(line);
    if (!result.ok()) return Refuse(result.status());
    const operators::HostState state = {target().info(), target().metrics(), options_.clock(),
                                        !options_.plugins.empty() || !options_.extenders.empty()};
    Json reply = Json::Object({{"code", 0}, {"host", operators::Encode(state)}});
    reply["result"] = *std::move(result);
    return reply.ToJson();
  }

  std::string Refuse(const absl::Status& cause) override {
    return Json::Object({{"code", cause.raw_code()}, {"message", ToStd(cause.message())}}).ToJson();
  }

 private:
  Scheduler& target() { return fork_ != nullptr ? *fork_ : host_; }

  absl::StatusOr<Json> Run(std::string_view line) {
    BERTH_ASSIGN_OR_RETURN(const Json request, Json::Parse(line));
    if (request.At("protocol").AsInt() != operators::kProtocol) {
      return absl::FailedPreconditionError("the host links another release of berth; use that release's program");
    }
    return Run(request.At("call").text(), request.At("arguments"), target());
  }

  absl::StatusOr<Json> Run(const std::string& call, const Json& given, Scheduler& site) {
    if (call == "hello") return Json();
    if (call == "fork") return With<>(given, [&] { return Fork(); });
    if (call == "commit") {
      return With<Batch>(given, [&](Batch batch) {
        BatchContents::Of(batch).from_visitor = true;
        return site.Commit(std::move(batch));
      });
    }
    if (call == "drain")
      return With<std::string, DrainOptions>(given, [&](auto&&... all) { return site.Drain(all...); });
    if (call == "fence") return With<std::string>(given, [&](const auto& node) { return site.Fence(node); });
    if (call == "rebalance") return With<RebalanceOptions>(given, [&](const auto& how) { return site.Rebalance(how); });
    if (call == "resume") return With<>(given, [&] { return site.Resume(); });
    if (call == "upgrade") return With<>(given, [&] { return site.Upgrade(); });
    if (call == "step") {
      // The effects would be offered to the client, and the host would never see them.
      if (fork_ == nullptr) return absl::FailedPreconditionError("only the host makes decisions in its store");
      return With<Time, size_t>(given, [&](Time now, size_t attempts) { return site.Step(now, attempts); });
    }
    if (call == "get") return With<ObjectRef>(given, [&](const auto& object) { return site.Get(object); });
    if (call == "list") return With<Query>(given, [&](const auto& query) { return site.List(query); });
    if (call == "effects") return With<>(given, [&] { return site.OpenEffects(); });
    if (call == "pod") return With<ObjectRef>(given, [&](const auto& pod) { return site.GetPodStatus(pod); });
    if (call == "pods") return With<>(given, [&] { return site.ListPodStatus(); });
    if (call == "nodes") return With<>(given, [&] { return site.ListNodeUsage(); });
    const auto explain = [&]<typename What>(What&& what, const ExplainOptions& how) {
      return site.Explain(std::forward<What>(what), how);
    };
    if (call == "explain pod") return With<ObjectRef, ExplainOptions>(given, explain);
    if (call == "explain batch") return With<Batch, ExplainOptions>(given, explain);
    return absl::UnimplementedError(Cat("the host's berth has no call \"", Abridged(call), "\""));
  }

  // For a dry run: every later call of this client goes to the fork.
  absl::Status Fork() {
    if (fork_ != nullptr) return absl::FailedPreconditionError("this is a dry run already");
    BERTH_ASSIGN_OR_RETURN(fork_, host_.Fork());
    return absl::OkStatus();
  }

  Scheduler& host_;
  const Options& options_;
  std::unique_ptr<Scheduler> fork_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<OperatorService>> OperatorService::Start(Scheduler& scheduler, const Options& options) {
  auto service = std::make_unique<OperatorService>();
  const auto greet = [&scheduler, &options] { return std::make_unique<OperatorCalls>(scheduler, options); };
  BERTH_ASSIGN_OR_RETURN(service->listener_, operators::Listener::Open(options.directory, greet));
  BERTH_RETURN_IF_ERROR(service->loop_.Start([listener = service->listener_.get()] {
    return Loop::Next{.ends = !listener->ServeSome(), .sleep = std::chrono::milliseconds(0)};
  }));
  return service;
}

}  // namespace berth
