// The kernel cache on disk. A shard is a compiled module of many kernels, or a program:
//
//   shards/SHA256     a shard, named by the hash of its bytes
//   kernels/KEY       a symbolic link to a shard that holds the kernel or program with that key
//   passed/KEY        an empty file: the self-test has passed on the device and build with that key
//
// Every entry appears at once and whole, and any two entries of one name are equally good, so processes share
// the folder without locks. Any part of it may be deleted at any time.
#pragma once

#include "compiler/ir/error.h"

// The path of the folder, for the caller to free. Makes it if need be, and refuses one that other users could
// plant code in.
char *cache_folder_prepare(GError **error);

// For the keys of what holds for this build of nsmc alone. The caller frees it.
char *cache_folder_build_identity(void);

// The name of the shard that `key` points at, for the caller to free; NULL if there is none.
char *cache_folder_find(const char *folder, const char *key);
bool cache_folder_link(const char *folder, const char *key, const char *shard, GError **error);

char *cache_folder_shard_path(const char *folder, const char *shard);
// NULL if the shard is missing or damaged.
GBytes *cache_folder_read(const char *folder, const char *shard);
// Gives the new shard's name, for the caller to free.
char *cache_folder_write(const char *folder, GBytes *binary, GError **error);

bool cache_folder_has_pass(const char *folder, const char *key);
bool cache_folder_note_pass(const char *folder, const char *key, GError **error);
void cache_folder_forget_pass(const char *folder, const char *key);
