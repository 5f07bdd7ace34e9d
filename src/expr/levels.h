// Each node gets a level, and the nodes of one level and length make one loop. A value stays in a
// register within its loop. Anything else reads it from an array, at a later level.
//
// A recurrence has the level of its end, and the nodes of its body have levels of their own in it.
#pragma once

#include <set>

#include "expr/program.h"

namespace gpubayes::expr {

class Levels {
 public:
  struct Recurrence {
    int end;
    std::vector<int> inputs;  // Its body uses these nodes from outside.
    std::set<int> histories;  // The carries with these numbers keep all their values.
  };

  // `order` lists the nodes that the results need.
  Levels(const Graph& graph, const std::vector<int>& order, std::vector<int> results,
         Layout layout);

  int of(int id) const { return levels_[id]; }
  const Recurrence& recurrence(int start) const { return recurrences_.at(start); }
  int slices(int length, int scope) const;

  // Such a node is cheap, so it is read again wherever it is used.
  bool is_read(int id) const;
  // Such a node's value is always in an array, never in a register.
  bool is_stored(int id) const;
  // Such a node takes its inputs from registers.
  bool is_fused(int id) const;

  // This is the first level at which a loop of that length can have the node in a register.
  int register_level(int id, int length) const;

 private:
  void find_recurrences(const std::vector<int>& order, std::vector<int>& results);
  void choose_segment_sums(const std::vector<int>& order);
  int array_level(int id) const;
  int input_level(int id, int input) const;
  template <class Visit>
  void each_earlier(int id, Visit visit) const;

  const std::vector<Node>& nodes_;
  Layout layout_;
  std::vector<int> levels_;
  std::map<int, Recurrence> recurrences_;  // The key is the start.
  std::set<int> segment_sums_;  // These kSegment nodes are added up in their input's loop.
};

}  // namespace gpubayes::expr
