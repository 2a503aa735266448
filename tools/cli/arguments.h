// What the command line said. Each command reads only the flags that it declares.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "berth/batch.h"
#include "tools/output/terminal.h"

namespace berth::cli {

struct Arguments {
  // What follows the command's name and is not a flag.
  std::vector<std::string> words;
  std::string db = "berth-state";
  // RFC 3339; empty for the system's clock.
  std::string now;
  Output output = Output::kTable;

  std::vector<std::string> files;
  bool recursive = false;
  bool keep_secrets = false;
  Validation validation = Validation::kStrict;
  std::string config;
  std::string preset;
  std::optional<std::string> applyset;
  bool prune = false;
  bool dry_run = false;
  std::optional<std::string> without_nodes;
  bool watch = false;
  std::string since;

  std::string namespace_name = "default";
  bool namespace_given = false;
  bool all_namespaces = false;
  std::string selector;
  std::string field_selector;
  bool all = false;

  bool overwrite = false;
  std::string patch;
  std::string patch_file;
  std::string patch_type;
  bool clear = false;

  bool no_confirm = false;
  bool force = false;
  bool cascade = false;
  bool delete_emptydir_data = false;
  bool without_secrets = false;
  bool replace = false;
  std::string after_epoch = "0";
  bool take_over = false;
  bool strict = false;
  bool ignore_not_found = false;
  bool all_reasons = false;
  std::string reason;
  std::string elapse;
  std::string replicas;
  std::string max_moves;
  std::string revision = "0";
  std::string report_file = "-";

  bool shadow = false;
  std::string kubeconfig;
  std::string context;
  std::string listen = "127.0.0.1:10251";

  bool wide() const { return output == Output::kWide; }
  bool structured() const { return output == Output::kJson || output == Output::kYaml; }
};

}  // namespace berth::cli
