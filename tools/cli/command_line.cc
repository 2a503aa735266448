// The table of commands and their flags. The only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>

#include "tools/cli/commands.h"
#include "tools/output/terminal.h"

namespace berth::cli {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;
constexpr int kAnyNumber = -1;

using Run = std::function<absl::Status(const Arguments&)>;

// kubectl takes -n=shop for -n shop.
std::string WithoutEqualsSign(std::string value) { return value.starts_with('=') ? value.substr(1) : std::move(value); }

void AddStoreFlags(CLI::App& app, Arguments& arguments) {
  app.add_option("--db", arguments.db, "The store's directory (default: $BERTH_DB, else ./berth-state)")
      ->type_name("DIR");
  app.add_option("--now", arguments.now, "Take this for the time of day")->type_name("RFC3339");
}

// Declares one command's flags.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments) : app_(app), arguments_(arguments) { AddStoreFlags(app, arguments); }

  Command& Words(const std::string& name, const std::string& help, int least, int most) {
    app_.add_option(name, arguments_.words, help)->type_name("")->expected(least, most)->required(least > 0);
    return *this;
  }

  Command& Flag(const std::string& names, bool& value, const std::string& help) {
    app_.add_flag(names, value, help);
    return *this;
  }

  Command& Text(const std::string& names, const std::string& type, std::string& value, const std::string& help) {
    app_.add_option(names, value, help)->type_name(type)->transform(WithoutEqualsSign);
    return *this;
  }

  // For a flag whose empty value, as from an unset variable, must not pass for its absence.
  Command& Text(const std::string& names, const std::string& type, std::optional<std::string>& value,
                const std::string& help) {
    app_.add_option_function<std::string>(
            names, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
    return *this;
  }

  Command& DryRun() { return Flag("--dry-run", arguments_.dry_run, "Print what would happen, and change nothing"); }

  Command& Files() {
    app_.add_option("-f,--filename", arguments_.files, "Manifests in YAML or JSON; may be repeated")
        ->type_name("FILE|DIR|-")
        ->transform(WithoutEqualsSign);
    return Flag("-R,--recursive", arguments_.recursive, "Read the directories within a directory too");
  }

  Command& Validate() {
    const auto choose = [&validation = arguments_.validation](const std::string& name) {
      validation = name == "warn" ? Validation::kWarn : Validation::kStrict;
    };
    app_.add_option_function<std::string>("--validate", choose, "Refuse a misspelt field (the default), or only warn")
        ->type_name("MODE")
        ->check(CLI::IsMember({"strict", "warn"}));
    return *this;
  }

  // For the commands that store what they read.
  Command& Manifests() {
    return Files()
        .Validate()
        .Flag("--keep-secrets", arguments_.keep_secrets, "Store Secrets, which are otherwise skipped")
        .Text("--applyset", "NAME", arguments_.applyset, "Make the objects one set of this name")
        .Flag("--prune", arguments_.prune, "Delete the set's objects that are not given");
  }

  Command& Config() {
    Text("--config", "FILE", arguments_.config, "A KubeSchedulerConfiguration");
    Text("--preset", "NAME", arguments_.preset, "A built-in configuration: pack keeps devices usable");
    app_.get_option("--preset")->check(CLI::IsMember({"pack"}))->excludes("--config");
    return *this;
  }

  Command& Namespace() {
    Text("-n,--namespace", "NAME", arguments_.namespace_name, "The namespace, where none is named");
    app_.get_option("--namespace")->each([&given = arguments_.namespace_given](const std::string&) { given = true; });
    return *this;
  }

  Command& TakeOver() {
    return Flag("--take-over", arguments_.take_over, "Become the host of a repaired store that has lost its own");
  }

  Command& Selection() {
    return Namespace()
        .Flag("-A,--all-namespaces", arguments_.all_namespaces, "Look in every namespace")
        .Text("-l,--selector", "SELECTOR", arguments_.selector, "Only objects with these labels: a=b,c in (d,e),!f");
  }

  // For the commands that set something on several objects.
  Command& Setting() {
    return Selection()
        .Flag("--all", arguments_.all, "Every object of the kind")
        .Flag("--overwrite", arguments_.overwrite, "Replace a value that is there")
        .DryRun();
  }

  Command& Formats(const std::vector<std::string>& allowed = {"table", "wide", "json", "yaml"}) {
    const auto choose = [&output = arguments_.output](const std::string& name) {
      const std::map<std::string, Output> formats = {
          {"table", Output::kTable}, {"wide", Output::kWide}, {"json", Output::kJson}, {"yaml", Output::kYaml}};
      output = formats.at(name);
    };
    app_.add_option_function<std::string>("-o,--output", choose, "The form of the result")
        ->type_name("FORMAT")
        ->transform(WithoutEqualsSign)
        ->check(CLI::IsMember(allowed));
    return *this;
  }

 private:
  CLI::App& app_;
  Arguments& arguments_;
};

class CommandLine {
 public:
  explicit CommandLine(Arguments& arguments) : arguments_(arguments) {
    if (const char* db = std::getenv("BERTH_DB"); db != nullptr && *db != '\0') arguments_.db = db;
    app_.set_version_flag("--version", "berth " BERTH_VERSION);
    app_.require_subcommand(0, 1);
    AddStoreFlags(app_, arguments_);
    AddSchedulingCommands();
    AddInspectingCommands();
    AddEditingCommands();
    AddWorkloadCommands();
    AddNodeCommands();
    AddStoreCommands();
  }

  // Fills in the arguments. The command is null if there is nothing more to do, as after --help.
  absl::StatusOr<Run> Parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return Run();
    } catch (const CLI::Error& error) {
      return UsageError(error.what());
    }
    // The library takes an empty namespace for all of them, so `delete -n "$UNSET"` would reach every one.
    if (arguments_.namespace_name.empty()) return UsageError("--namespace is empty");
    if (!chosen_) return UsageError("name a command, such as schedule, get or explain");
    if (arguments_.dry_run) Note("This is a dry run: nothing is stored.");
    return chosen_;
  }

  std::string HelpCommand() const {
    const auto commands = app_.get_subcommands();
    return commands.empty() ? "berth --help" : "berth " + commands.front()->get_name() + " --help";
  }

 private:
  Command Add(const std::string& name, Run run, const std::string& summary) {
    CLI::App* command = app_.add_subcommand(name, summary)->group(group_);
    command->callback([this, run = std::move(run)] { chosen_ = run; });
    return {*command, arguments_};
  }

  void AddSchedulingCommands() {
    group_ = "Scheduling";
    Add("schedule", RunSchedule, "Apply manifests, place every pod that can be placed, and say why others wait")
        .Manifests()
        .Namespace()
        .Config()
        .Flag("--no-confirm", arguments_.no_confirm, "Leave effects open, for `berth settle`")
        .Text("--elapse", "DURATION", arguments_.elapse,
              "Then let this long pass, such as 10m, and schedule at each timer")
        .Flag("--force", arguments_.force, "Confirm effects even in another host's store")
        .TakeOver()
        .Flag("--strict", arguments_.strict, "Exit with 1 if a pod stays pending, or a quota refuses one")
        .DryRun()
        .Text("--without-nodes", "SELECTOR", arguments_.without_nodes,
              "With --dry-run: as if these nodes were lost and fenced")
        .Formats();
    Add("apply", RunApply, "Add or update objects, without scheduling").Manifests().Namespace().DryRun().Formats();
    Add("delete", RunDelete, "Delete objects; those still in use stay until they are not")
        .Words("OBJECT", "KIND NAME..., KIND/NAME..., or KIND with -l", 0, kAnyNumber)
        .Files()
        .Selection()
        .Flag("--ignore-not-found", arguments_.ignore_not_found, "Pass over objects that are not there")
        .Flag("--force", arguments_.force, "In another host's store, say that a placed pod is gone already")
        .Flag("--cascade", arguments_.cascade, "Delete a Namespace's workloads and pods with it")
        .DryRun()
        .Formats();
    Add("effects", RunEffects, "List the binds, evictions and work on volumes that are not yet settled").Formats();
    Add("settle", RunSettle, "Say how effects turned out")
        .Words("ANSWER", "ID... done|refused|sent", 1, kAnyNumber)
        .Text("--reason", "TEXT", arguments_.reason, "Why, for the pod's history");
    Add("kube", RunKube, "Be a scheduler of a Kubernetes cluster, until stopped; or shadow or copy one")
        .Words("ACTION", "snapshot: copy the cluster into a new store, for explain and dry runs", 0, 1)
        .Flag("--shadow", arguments_.shadow, "Write nothing, and judge each bind by the cluster's own scheduler")
        .Text(
            "--kubeconfig", "FILE", arguments_.kubeconfig,
            "How to reach it (default: the pod's service account; snapshot and --shadow first look where kubectl does)")
        .Text("--context", "NAME", arguments_.context, "The kubeconfig's context (default: its current one)")
        .Config()
        .TakeOver()
        .Text("--listen", "HOST:PORT", arguments_.listen, "For health and metrics (default: 127.0.0.1:10251)");
  }

  void AddInspectingCommands() {
    group_ = "Inspecting";
    Add("get", RunGet, "List objects")
        .Words("OBJECT", "KIND [NAME...], KIND/NAME..., or all", 1, kAnyNumber)
        .Selection()
        .Text("--field-selector", "spec.nodeName=NODE", arguments_.field_selector, "Only the pods on this node")
        .Flag("-w,--watch", arguments_.watch, "Then print each object that changes, until stopped")
        .Formats();
    Add("explain", RunExplain, "Try pods against every node and show the reasoning; changes nothing")
        .Words("POD", "Stored pods", 0, kAnyNumber)
        .Files()
        .Validate()
        .Namespace()
        .Config()
        .Flag("--all-reasons", arguments_.all_reasons, "Go on past a node's first failing filter")
        .Formats();
    Add("describe", RunDescribe, "Show all that is known about an object, such as why a pod is not running")
        .Words("OBJECT", "POD, KIND NAME... or KIND/NAME...", 1, kAnyNumber)
        .Namespace();
    Add("resolve", RunResolve, "Show what a pod would run: its commands, variables and mounts")
        .Words("POD", "Its name", 1, 2)
        .Namespace()
        .Formats();
    Add("history", RunHistory, "Show what has happened, oldest first")
        .Words("OBJECT", "POD; or KIND/NAME, for a workload or node and its pods", 0, 2)
        .Text("--since", "TIME", arguments_.since, "From this time on, or for this long back, such as 12h")
        .Namespace()
        .Flag("-A,--all-namespaces", arguments_.all_namespaces, "Every namespace's, as without -n")
        .Formats();
    Add("changes", RunChanges, "List the objects that each commit added, modified and deleted")
        .Text("--since", "COMMIT", arguments_.since, "Only after this commit; otherwise all that are kept")
        .Flag("-w,--watch", arguments_.watch, "Go on with later commits, until stopped")
        .Formats();
    Add("top", RunTop, "Show how full the nodes are, or the queues")
        .Words("NODE", "Only these nodes; or `queues`, and which", 0, kAnyNumber)
        .Formats();
    Add("metrics", RunMetrics, "Print the store's gauges as Prometheus text");
    Add("report", RunReport, "Write one HTML page of nodes, gangs, the queue and their history")
        .Text("-o,--output", "FILE", arguments_.report_file, "Where to write it (default: standard output)");
    Add("dump", RunDump, "Print every object for `berth apply`, or a column family's records")
        .Words("FAMILY", "Column families, or all", 0, kAnyNumber)
        .Formats({"json", "yaml"});
  }

  void AddEditingCommands() {
    group_ = "Changing a part of an object";
    Add("label", RunLabel, "Set or remove labels")
        .Words("OBJECT", "KIND NAME... or KIND/NAME..., then KEY=VALUE or KEY-", 1, kAnyNumber)
        .Setting();
    Add("annotate", RunAnnotate, "Set or remove annotations")
        .Words("OBJECT", "KIND NAME... or KIND/NAME..., then KEY=VALUE or KEY-", 1, kAnyNumber)
        .Setting();
    Add("patch", RunPatch, "Merge a patch into objects")
        .Words("OBJECT", "KIND NAME... or KIND/NAME...", 1, kAnyNumber)
        .Text("-p,--patch", "JSON", arguments_.patch, "The fields to change; null removes one")
        .Text("--patch-file", "FILE|-", arguments_.patch_file, "The same, from a file")
        .Text("--type", "merge", arguments_.patch_type, "A JSON merge patch, in which a list replaces the list")
        .Namespace()
        .DryRun();
  }

  void AddWorkloadCommands() {
    group_ = "Changing workloads";
    Add("scale", RunScale, "Set the number of a workload's replicas")
        .Words("WORKLOAD", "KIND NAME... or KIND/NAME...", 1, kAnyNumber)
        .Text("--replicas", "COUNT", arguments_.replicas, "The new number")
        .Namespace();
    Add("rollout", RunRollout, "Follow, undo, restart, pause or resume a workload's rollout")
        .Words("ACTION", "status|history|undo|restart|pause|resume, then KIND/NAME...", 1, kAnyNumber)
        .Text("--to-revision,--revision", "NUMBER", arguments_.revision, "To go back to, or for history to show")
        .Namespace();
  }

  void AddNodeCommands() {
    group_ = "Looking after nodes";
    Add("cordon", RunCordon, "Keep new pods off nodes").Words("NODE", "Their names", 1, kAnyNumber);
    Add("uncordon", RunUncordon, "Let new pods onto nodes again").Words("NODE", "Their names", 1, kAnyNumber);
    Add("taint", RunTaint, "Set or remove nodes' taints")
        .Words("NODE", "Their names, then KEY=VALUE:EFFECT, KEY:EFFECT- or KEY-", 1, kAnyNumber)
        .Setting();
    Add("drain", RunDrain, "Cordon nodes and evict their pods, within disruption budgets")
        .Words("NODE", "Their names", 1, kAnyNumber)
        .Flag("--force", arguments_.force, "Also evict pods that no workload will replace")
        .Flag("--delete-emptydir-data", arguments_.delete_emptydir_data, "Also evict pods that have an emptyDir")
        .DryRun();
    Add("evict", RunEvict, "Evict pods, within disruption budgets")
        .Words("POD", "Their names", 1, kAnyNumber)
        .Namespace();
    Add("fence", RunFence, "Say that a node runs nothing, so that its pods may start elsewhere")
        .Words("NODE", "Its name", 1, 1)
        .DryRun()
        .Formats();
    Add("rebalance", RunRebalance, "Open the moves that would improve the site")
        .Text("--max-moves", "COUNT", arguments_.max_moves, "At most this many; 10 if it is not given")
        .DryRun()
        .Formats();
  }

  void AddStoreCommands() {
    group_ = "Looking after the store";
    Add("check", RunCheck, "Verify checksums, cross-references and invariants");
    Add("backup", RunBackup, "Copy the store, also beside a running host")
        .Words("DIR", "A new directory", 1, 1)
        .Flag("--replace", arguments_.replace, "Bring an earlier backup in DIR up to date")
        .Flag("--without-secrets", arguments_.without_secrets, "Leave Secrets out of the copy");
    Add("restore", RunRestore, "Make a paused store at --db from a backup")
        .Words("DIR", "The backup", 1, 1)
        .Text("--after-epoch", "NUMBER", arguments_.after_epoch, "Give it an epoch above this one");
    Add("repair", RunRepair, "Save what can be read of the store at --db, and say what was lost")
        .Words("DIR", "A new directory for the repaired store", 1, 1);
    Add("resume", RunResume, "Let a restored or repaired store schedule again");
    Add("configure", RunConfigure, "Replace or clear the stored configuration, also that of another host")
        .Config()
        .Flag("--clear", arguments_.clear, "Go back to the defaults");
    Add("upgrade", RunUpgrade, "Read stored objects again, for the fields and kinds that this release adds").Formats();
  }

  CLI::App app_{"The Kubernetes scheduler, with a memory that survives a power cut.", "berth"};
  Arguments& arguments_;
  std::string group_;
  Run chosen_;
};

}  // namespace

int Main(int argc, const char* const* argv) try {
  // A write past RLIMIT_FSIZE then fails with EFBIG, which is reported, where the signal would kill us without a word.
  std::signal(SIGXFSZ, SIG_IGN);
  Arguments arguments;
  absl::StatusOr<Run> run;
  std::string help_command;
  {
    // The parser holds every command's flags and help, which is more memory than a small site's objects take.
    CommandLine command_line(arguments);
    run = command_line.Parse(argc, argv);
    help_command = command_line.HelpCommand();
  }
  absl::Status status = run.ok() && *run ? (*run)(arguments) : run.status();
  status.Update(FlushOutput());
  if (status.ok()) return EXIT_SUCCESS;
  NoteError(std::string(status.message()));
  if (!IsUsageError(status)) return kExitFailure;
  Note("See `" + help_command + "`.");
  return kExitUsage;
} catch (const std::bad_alloc&) {
  // The library reports its own. This is for building a batch or an answer, and allocates nothing.
  std::fputs("error: out of memory\n", stderr);
  return kExitFailure;
}

}  // namespace berth::cli
