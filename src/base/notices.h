// Messages that tell the user of a failure that the package worked around.
#pragma once

#include <string>

namespace gpubayes {

// The glue shows a notice when its call returns. Only the main thread may use these functions.
void post_notice(std::string text);
bool has_notice();
std::string take_notice();

}  // namespace gpubayes
