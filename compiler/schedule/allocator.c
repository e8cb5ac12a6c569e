#include "compiler/schedule/allocator.h"

#include "compiler/ir/shape.h"

enum { ALIGNMENT_FLOATS = 16, PAGE_FLOATS = 1024 };

typedef struct {
  int64_t start, size;
} Gap;

typedef struct {
  Arena *arena;
  GTree *by_start, *by_size; // the gaps below the top, no two of which touch
  int64_t top;               // the end of the highest block in use
} Space;

// Sizes that are whole pages would put equal indices of many buffers in one cache set.
static int64_t padded(int64_t size) {
  int64_t aligned = round_up(size, ALIGNMENT_FLOATS);
  return aligned + (aligned % PAGE_FLOATS == 0 ? ALIGNMENT_FLOATS : 0);
}

static int compare_requests(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
  const SpaceRequest *a = left, *b = right;
  return a->first != b->first ? a->first - b->first : (a->size < b->size) - (a->size > b->size);
}

static int compare_ends(gconstpointer left, gconstpointer right, gpointer unused G_GNUC_UNUSED) {
  const SpaceRequest *a = left, *b = right;
  return (a->last > b->last) - (a->last < b->last);
}

static int compare_starts(gconstpointer left, gconstpointer right) {
  const Gap *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

static int compare_sizes(gconstpointer left, gconstpointer right) {
  const Gap *a = left, *b = right;
  return a->size != b->size ? (a->size > b->size) - (a->size < b->size) : compare_starts(a, b);
}

static void add_gap(Space *space, Gap gap) {
  Gap *kept = arena_copy(space->arena, &gap, 1, sizeof gap);
  g_tree_insert(space->by_start, kept, kept);
  g_tree_insert(space->by_size, kept, kept);
}

static void remove_gap(Space *space, const Gap *gap) {
  g_tree_remove(space->by_start, gap);
  g_tree_remove(space->by_size, gap);
}

static const Gap *gap_at(GTreeNode *node) {
  return node ? g_tree_node_value(node) : NULL;
}

// Takes the lowest of the smallest gaps that hold it, or else the top.
static int64_t move_in(Space *space, int64_t size) {
  const Gap *gap = gap_at(g_tree_lower_bound(space->by_size, &(Gap){0, size}));
  if (!gap) {
    space->top += size;
    return space->top - size;
  }
  remove_gap(space, gap);
  if (gap->size > size)
    add_gap(space, (Gap){gap->start + size, gap->size - size});
  return gap->start;
}

static void move_out(Space *space, Gap freed) {
  GTreeNode *next = g_tree_upper_bound(space->by_start, &freed);
  const Gap *above = gap_at(next),
            *below = gap_at(next ? g_tree_node_previous(next) : g_tree_node_last(space->by_start));
  if (above && above->start == freed.start + freed.size) {
    freed.size += above->size;
    remove_gap(space, above);
  }
  if (below && below->start + below->size == freed.start) {
    freed = (Gap){below->start, below->size + freed.size};
    remove_gap(space, below);
  }
  if (freed.start + freed.size == space->top)
    space->top = freed.start;
  else
    add_gap(space, freed);
}

int64_t place_requests(SpaceRequests *requests) {
  if (requests->count == 0)
    return 0;
  g_autoptr(Arena) arena = arena_create();
  g_autoptr(GTree) by_start = g_tree_new(compare_starts);
  g_autoptr(GTree) by_size = g_tree_new(compare_sizes);
  Space space = {arena, by_start, by_size, .top = 0};
  g_qsort_with_data(requests->items, requests->count, sizeof(SpaceRequest), compare_requests, NULL);
  SpaceRequest *leaving = arena_copy(arena, requests->items, requests->count, sizeof(SpaceRequest));
  g_qsort_with_data(leaving, requests->count, sizeof(SpaceRequest), compare_ends, NULL);
  int64_t total = 0;
  for (int i = 0; i < requests->count; i++) {
    const SpaceRequest *request = &requests->items[i];
    g_assert(request->first <= request->last);
    for (; leaving->last < request->first; leaving++)
      move_out(&space, (Gap){*leaving->offset, padded(leaving->size)});
    *request->offset = move_in(&space, padded(request->size));
    total = MAX(total, space.top);
  }
  return total;
}
