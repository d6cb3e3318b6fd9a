#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bench {

struct figures {
  std::map<std::string, double> values;
  std::string note;
};

/// One row of the table. It throws if a job gives a wrong result.
struct measurement {
  std::string name;
  std::function<figures()> take;
};

/// By the host's clock: what a tiny job costs, and how long a cancel takes.
std::vector<measurement> latency_measurements();

/// By CUPTI: the launches of an endless kernel, and those of each shape beside one plain launch.
std::vector<measurement> shape_measurements();

/// By the host's clock: how well the time left is predicted, and what a checkpoint costs.
std::vector<measurement> restart_measurements();

/// How long the rewriter takes, beside the driver's compile of its result.
std::vector<measurement> rewrite_measurements();

}  // namespace bench
