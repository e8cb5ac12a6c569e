#include "tools/viewer/diagram.h"

#include <string.h>

enum {
  NO_GROUP = -1,
  NO_HUB = -1,
  FEWEST_ON_A_BUS = 5,
  MINOR_RATIO = 32,   // a link is minor if another in its group carries more than so many times as much
  MOST_MEMBERS = 120, // beyond which a drawing is of no use, and slow to lay out
};

// In pixels, as page/graph.js draws them.
enum { ITEM_HEIGHT = 36, GROUP_HEIGHT = 42, PORT_HEIGHT = 20, PADDING = 22, AMOUNT_WIDTH = 76 };
static const double TITLE_PITCH = 7.4, SMALL_PITCH = 6.1;

typedef int Member; // an item, or ~group

typedef enum {
  PORT_IN,       // from another group
  PORT_OUT,      // to one
  PORT_RECEIVED, // from another pass
  PORT_HANDED,   // to one
} PortKind;

typedef struct {
  PortKind kind;
  Member key;   // values with the same one share the port
  Member other; // what lies beyond it
} Port;

// Its ends count the members, then the ports.
typedef struct {
  Arrow arrow;
  int item; // the largest whose value it carries
  int hub;  // the end whose bus it runs on, or NO_HUB
} Link;

typedef struct {
  int parent, place; // a group, and the place among its members
} Seat;

typedef struct {
  const char *kind, *title, *path;
  const BlockSummary *block; // or NULL
  Seat seat;
  int result; // of the items whose values leave it: a forward block's last, else the largest
  VECTOR(Member) members;
  VECTOR(Port) ports;
  VECTOR(Link) links;
} Group;

typedef struct {
  Arena *arena;
  const Item *items;
  Seat *seats; // of the items
  VECTOR(Group *) groups;
  GHashTable *blocks;               // from a path to its BlockSummary
  GHashTable *paths[ORIGIN_PASSES]; // from a path to the number of its group
  int roots[ORIGIN_PASSES];
} Diagram;

static Group *group_at(const Diagram *diagram, int number) {
  g_assert(number >= 0 && number < diagram->groups.count);
  return diagram->groups.items[number];
}

static Seat *seat_of(const Diagram *diagram, Member member) {
  return member >= 0 ? &diagram->seats[member] : &group_at(diagram, ~member)->seat;
}

// ---- Groups

static void adopt(Diagram *diagram, int parent, Member member) {
  Group *group = group_at(diagram, parent);
  *seat_of(diagram, member) = (Seat){parent, VECTOR_PUSH(diagram->arena, group->members, member)};
}

static int add_group(Diagram *diagram, int parent, Group group) {
  group.seat.parent = NO_GROUP;
  group.result = NO_ITEM;
  int number =
      VECTOR_PUSH(diagram->arena, diagram->groups, arena_copy(diagram->arena, &group, 1, sizeof group));
  if (parent != NO_GROUP)
    adopt(diagram, parent, ~number);
  return number;
}

void shorten_path(char *path) {
  char *dot = strrchr(path, '.');
  *(dot ? dot : path) = '\0';
}

// The longest proper prefix that names an instance, or NULL. A list adds to paths, but is no instance.
static const char *owner_path(const Diagram *diagram, const char *path) {
  char *prefix = arena_printf(diagram->arena, "%s", path);
  while (*prefix) {
    shorten_path(prefix);
    if (g_hash_table_contains(diagram->blocks, prefix))
      return prefix;
  }
  return NULL;
}

static int group_of_path(Diagram *diagram, OriginPass pass, const char *path) {
  if (diagram->roots[pass] == NO_GROUP)
    diagram->roots[pass] = add_group(diagram, NO_GROUP, (Group){"pass", .title = pass_name(pass)});
  const int *known = path ? g_hash_table_lookup(diagram->paths[pass], path) : &diagram->roots[pass];
  if (known)
    return *known;
  const char *owner = owner_path(diagram, path);
  const BlockSummary *block = g_hash_table_lookup(diagram->blocks, path);
  if (!block && pass != OPTIMISER_PASS) // what the items of a list share
    return group_of_path(diagram, pass, owner);
  const char *title = !*path ? "model" : path + (owner && *owner ? strlen(owner) + 1 : 0);
  int number = add_group(diagram, group_of_path(diagram, pass, owner),
                         (Group){block ? "block" : "parameter", title, path, .block = block});
  g_hash_table_insert(diagram->paths[pass], (char *)path,
                      arena_copy(diagram->arena, &number, 1, sizeof number));
  return number;
}

static bool in_one_call(const Item *a, const Item *b) {
  return a->pass == b->pass && g_strcmp0(a->scope, b->scope) == 0 && g_strcmp0(a->function, b->function) == 0;
}

static void group_items(Diagram *diagram, int count) {
  for (int first = 0, end; first < count; first = end) {
    const Item *item = &diagram->items[first];
    for (end = first + 1; end < count && in_one_call(item, &diagram->items[end]);)
      end++;
    int group = group_of_path(diagram, item->pass, item->scope);
    if (item->function && end - first > 1)
      group = add_group(diagram, group, (Group){"function", .title = item->function});
    for (int i = first; i < end; i++)
      adopt(diagram, group, i);
  }
}

static void divide_into_parts(Diagram *diagram, int number) {
  Group *group = group_at(diagram, number), whole = *group;
  int parts = (int)divide_up(whole.members.count, MOST_MEMBERS / 2);
  memset(&group->members, 0, sizeof group->members);
  for (int64_t part = 0, i = 0; part < parts; part++) {
    const char *title = arena_printf(diagram->arena, "part %d of %d", (int)part + 1, parts);
    int inner = add_group(diagram, number, (Group){"part", .title = title});
    for (; i < whole.members.count * (part + 1) / parts; i++)
      adopt(diagram, inner, whole.members.items[i]);
  }
}

// ---- Links

static int larger_item(const Diagram *diagram, int a, int b) {
  return a != NO_ITEM && diagram->items[a].size > diagram->items[b].size ? a : b;
}

static void add_link(Diagram *diagram, int parent, Arrow arrow, int item) {
  Group *group = group_at(diagram, parent);
  for (int i = 0; i < group->links.count; i++) {
    Link *link = &group->links.items[i];
    if (link->arrow.from == arrow.from && link->arrow.to == arrow.to) {
      link->item = larger_item(diagram, link->item, item);
      return;
    }
  }
  VECTOR_PUSH(diagram->arena, group->links, (Link){arrow, item, NO_HUB});
}

static bool is_entry(PortKind kind) {
  return kind == PORT_IN || kind == PORT_RECEIVED;
}

// Joins a member to a port of its group.
static void link_to_port(Diagram *diagram, Member member, Port port, int item) {
  Seat seat = *seat_of(diagram, member);
  Group *group = group_at(diagram, seat.parent);
  int at = 0;
  while (at < group->ports.count &&
         (group->ports.items[at].kind != port.kind || group->ports.items[at].key != port.key))
    at++;
  if (at == group->ports.count)
    VECTOR_PUSH(diagram->arena, group->ports, port);
  at += group->members.count;
  add_link(diagram, seat.parent,
           is_entry(port.kind) ? (Arrow){at, .to = seat.place} : (Arrow){seat.place, .to = at}, item);
}

static int depth_of(const Diagram *diagram, Member member) {
  int parent = seat_of(diagram, member)->parent;
  return parent == NO_GROUP ? 0 : 1 + depth_of(diagram, ~parent);
}

// The value leaves each group around its maker, up to the one that holds both items, and enters each around
// its reader.
static void link_within_pass(Diagram *diagram, int maker, int reader) {
  Member from = maker, to = reader;
  while (seat_of(diagram, from)->parent != seat_of(diagram, to)->parent) {
    Member *deeper = depth_of(diagram, from) > depth_of(diagram, to) ? &from : &to;
    *deeper = ~seat_of(diagram, *deeper)->parent;
  }
  add_link(diagram, seat_of(diagram, from)->parent,
           (Arrow){seat_of(diagram, from)->place, .to = seat_of(diagram, to)->place}, maker);
  for (Member inner = reader; inner != to; inner = ~seat_of(diagram, inner)->parent)
    link_to_port(diagram, inner, (Port){PORT_IN, from, from}, maker);
  for (Member inner = maker; inner != from; inner = ~seat_of(diagram, inner)->parent) {
    link_to_port(diagram, inner, (Port){PORT_OUT, inner, to}, maker);
    Group *left = group_at(diagram, seat_of(diagram, inner)->parent);
    bool returned = left->block && diagram->items[maker].pass == FORWARD_PASS;
    left->result = returned ? MAX(left->result, maker) : larger_item(diagram, left->result, maker);
  }
}

// What passes to another pass is shown only beside the item, and only if it would otherwise lead nowhere.
static void link_items(Diagram *diagram, int count) {
  bool *read_in_own_pass = ARENA_NEW(diagram->arena, bool, count);
  for (int across = 0; across <= 1; across++)
    for (int reader = 0; reader < count; reader++)
      for (int i = 0; i < diagram->items[reader].inputs.count; i++) {
        int maker = diagram->items[reader].inputs.items[i];
        if (across != (diagram->items[maker].pass != diagram->items[reader].pass))
          continue;
        if (!across) {
          link_within_pass(diagram, maker, reader);
          read_in_own_pass[maker] = true;
          continue;
        }
        link_to_port(diagram, reader, (Port){PORT_RECEIVED, maker, maker}, maker);
        if (!read_in_own_pass[maker])
          link_to_port(diagram, maker, (Port){PORT_HANDED, maker, reader}, maker);
      }
}

static void weigh_links(const Diagram *diagram, Group *group) {
  int largest = NO_ITEM;
  for (int i = 0; i < group->links.count; i++)
    largest = larger_item(diagram, largest, group->links.items[i].item);
  for (int i = 0; i < group->links.count; i++) {
    int64_t size = diagram->items[group->links.items[i].item].size;
    group->links.items[i].arrow.major = size > 1 && size * MINOR_RATIO >= diagram->items[largest].size;
  }
}

// Something small that goes to many members, such as a condition, would bury the main flow under its arrows,
// and so would its gradient. They become a bus at the side, but for the one that keeps the hub in its place.
static void gather_buses(const Diagram *diagram, Group *group, int boxes) {
  Link *links = group->links.items;
  for (int inward = 0; inward <= 1; inward++) {
    int *minor = ARENA_NEW(diagram->arena, int, boxes), *kept = ARENA_NEW(diagram->arena, int, boxes);
    for (int i = 0; i < group->links.count; i++) {
      int hub = inward ? links[i].arrow.to : links[i].arrow.from;
      if (!links[i].arrow.major && links[i].hub == NO_HUB && (minor[hub]++ == 0 || inward))
        kept[hub] = i;
    }
    for (int i = 0; i < group->links.count; i++) {
      int hub = inward ? links[i].arrow.to : links[i].arrow.from;
      if (!links[i].arrow.major && links[i].hub == NO_HUB && minor[hub] >= FEWEST_ON_A_BUS && i != kept[hub])
        links[i].hub = hub;
    }
  }
}

// ---- Describing

static const char *title_of(const Diagram *diagram, Member member) {
  return member >= 0 ? diagram->items[member].title : group_at(diagram, ~member)->title;
}

static const char *subtitle_of(const Diagram *diagram, Member member) {
  int item = member >= 0 ? member : group_at(diagram, ~member)->result;
  return item == NO_ITEM ? "" : diagram->items[item].subtitle;
}

static const char *port_title(const Diagram *diagram, Port port) {
  const char *other = title_of(diagram, port.other);
  if (port.kind == PORT_IN || port.kind == PORT_OUT)
    return arena_printf(diagram->arena, "%s %s", port.kind == PORT_IN ? "from" : "to", other);
  const char *pass = pass_name(diagram->items[port.other].pass);
  return port.kind == PORT_HANDED ? arena_printf(diagram->arena, "to %s", pass)
                                  : arena_printf(diagram->arena, "%s: %s", pass, other);
}

static int text_width(const char *text, double pitch) {
  return (int)((double)g_utf8_strlen(text, -1) * pitch);
}

static Box box_for(const Diagram *diagram, Member member) {
  const BlockSummary *block = member < 0 ? group_at(diagram, ~member)->block : NULL;
  int upper = text_width(title_of(diagram, member), TITLE_PITCH),
      lower = text_width(subtitle_of(diagram, member), SMALL_PITCH);
  if (member >= 0)
    return (Box){MAX(upper, lower) + PADDING, ITEM_HEIGHT, ROW_ANY};
  upper += PADDING + (block ? text_width(block->block, TITLE_PITCH) + PADDING : 0);
  return (Box){MAX(upper, MAX(lower, AMOUNT_WIDTH) + AMOUNT_WIDTH) + PADDING, GROUP_HEIGHT, ROW_ANY};
}

static json_t *describe_block(const BlockSummary *block) {
  return !block ? NULL
                : json_pack("{s:s, s:s, s:s, s:I}", "name", block->block, "input", block->input, "output",
                            block->output, "parameters", (json_int_t)block->parameters);
}

static json_t *describe_group(const Diagram *diagram, int number, Sketchbook *book) {
  static const Row ROWS[] = {
      [PORT_IN] = ROW_FIRST, [PORT_OUT] = ROW_LAST, [PORT_RECEIVED] = ROW_ANY, [PORT_HANDED] = ROW_ANY};
  Group *group = group_at(diagram, number);
  Sketch sketch = {0};
  json_t *members = json_array(), *ports = json_array(), *links = json_array();
  for (int i = 0; i < group->members.count; i++) {
    VECTOR_PUSH(diagram->arena, sketch.boxes, box_for(diagram, group->members.items[i]));
    json_array_append_new(members, json_integer(group->members.items[i]));
  }
  for (int i = 0; i < group->ports.count; i++) {
    Port port = group->ports.items[i];
    const char *title = port_title(diagram, port);
    VECTOR_PUSH(diagram->arena, sketch.boxes,
                (Box){text_width(title, SMALL_PITCH) + PADDING, PORT_HEIGHT, ROWS[port.kind]});
    json_array_append_new(ports, json_pack("{s:s, s:i, s:b}", "title", title, "other", port.other, "entry",
                                           is_entry(port.kind)));
  }
  weigh_links(diagram, group);
  gather_buses(diagram, group, sketch.boxes.count);
  for (int i = 0; i < group->links.count; i++) {
    Link link = group->links.items[i];
    if (link.hub == NO_HUB)
      VECTOR_PUSH(diagram->arena, sketch.arrows, link.arrow);
    json_array_append_new(links, json_pack("{s:i, s:i, s:i, s:b, s:o*}", "from", link.arrow.from, "to",
                                           link.arrow.to, "item", link.item, "major", link.arrow.major, "hub",
                                           link.hub == NO_HUB ? NULL : json_integer(link.hub)));
  }
  // clang-format off
  return json_pack("{s:s, s:s, s:s, s:s*, s:o*, s:o, s:o, s:o, s:i}",
                   "kind", group->kind,
                   "title", group->title,
                   "subtitle", subtitle_of(diagram, ~number),
                   "path", group->path,
                   "block", describe_block(group->block),
                   "members", members,
                   "ports", ports,
                   "links", links,
                   "layout", sketchbook_add(book, &sketch));
  // clang-format on
}

static json_t *describe_item(const Item *item) {
  json_t *inputs = json_array();
  for (int i = 0; i < item->inputs.count; i++)
    json_array_append_new(inputs, json_integer(item->inputs.items[i]));
  json_object_update_new(item->facts,
                         json_pack("{s:s, s:s, s:s, s:o}", "title", item->title, "subtitle", item->subtitle,
                                   "pass", pass_name(item->pass), "inputs", inputs));
  return item->facts;
}

json_t *diagram_describe(const Items *items, const Module *module, Sketchbook *book) {
  g_autoptr(Arena) arena = arena_create();
  g_autoptr(GHashTable) blocks = g_hash_table_new(g_str_hash, g_str_equal);
  int block_count;
  const BlockSummary *summaries = module_blocks(module, &block_count);
  for (int i = 0; i < block_count; i++)
    g_hash_table_insert(blocks, (char *)summaries[i].path, (BlockSummary *)&summaries[i]);
  Diagram diagram = {arena, items->items, ARENA_NEW(arena, Seat, items->count), .blocks = blocks};
  for (OriginPass pass = 0; pass < ORIGIN_PASSES; pass++) {
    diagram.paths[pass] = g_hash_table_new(g_str_hash, g_str_equal);
    diagram.roots[pass] = NO_GROUP;
  }

  group_items(&diagram, items->count);
  for (int number = 0; number < diagram.groups.count; number++)
    while (group_at(&diagram, number)->members.count > MOST_MEMBERS)
      divide_into_parts(&diagram, number);
  link_items(&diagram, items->count);

  json_t *described = json_array(), *groups = json_array(), *roots = json_object();
  for (int i = 0; i < items->count; i++)
    json_array_append_new(described, describe_item(&items->items[i]));
  for (int number = 0; number < diagram.groups.count; number++)
    json_array_append_new(groups, describe_group(&diagram, number, book));
  for (OriginPass pass = 0; pass < ORIGIN_PASSES; pass++) {
    if (diagram.roots[pass] != NO_GROUP)
      json_object_set_new(roots, pass_name(pass), json_integer(~diagram.roots[pass]));
    g_hash_table_unref(diagram.paths[pass]);
  }
  return json_pack("{s:o, s:o, s:o}", "items", described, "groups", groups, "roots", roots);
}
