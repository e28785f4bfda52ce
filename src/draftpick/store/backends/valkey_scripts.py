"""The Lua scripts that make each call on a Valkey store atomic.

KEYS are the header (a hash), the log (a stream) and the history (a hash); ARGV[1] is the store's id.
Each entry of the log names the one before it. So a reader can tell that it has missed something, whether
the log was trimmed or the server came back from a failover with an older one.

The history has each chunk under the position at which it ends, and an `index` that lists them, newest
first, as `position,rows,last day;`. The header and the index each have a `checksum`.
"""

from draftpick.store.interface import FORMAT

GONE = "DRAFTPICK_GONE"
DAMAGED = "DRAFTPICK_DAMAGED"
NEWER = "DRAFTPICK_NEWER"

# `format` is the least version that can read the store. Format 1 has its id in `store_id`, and no checksum.
_HEADER = f"""
local format, id, days, limit, covers, last, checksum, old_id = unpack(redis.call('HMGET', KEYS[1],
  'format', 'id', 'retention_days', 'history_limit', 'covers', 'last', 'checksum', 'store_id'))
local function sum()
  return redis.sha1hex(table.concat({{format, id, days, limit, covers, last}}, ' '))
end
local is_old = format == '1' and old_id and not checksum
if is_old then
  id = old_id
elseif (tonumber(format) or 0) > {FORMAT} then
  return redis.error_reply('{NEWER} ' .. format)
elseif format or redis.call('EXISTS', unpack(KEYS)) > 0 then
  if not (format and id and days and limit and covers and last and checksum == sum()) then
    return redis.error_reply('{DAMAGED} header')
  end
end
"""

_READING = f"{_HEADER} if id ~= ARGV[1] then return redis.error_reply('{GONE} store') end"
_WRITING = f"{_HEADER} if id ~= ARGV[1] or is_old then return redis.error_reply('{GONE} store') end"

_TAIL = f"""
local function tail_after(start, snapshot)
  local position, blobs = start, {{}}
  if position ~= last then
    for i, entry in ipairs(redis.call('XRANGE', KEYS[2], '(' .. position, '+')) do
      if entry[2][2] ~= position then return nil end
      position, blobs[i] = entry[1], entry[2][4]
    end
  end
  return position == last and {{snapshot, blobs, last, snapshot and start}}
end
local tail = ARGV[2] ~= '' and tail_after(ARGV[2], false)
if not tail then
  local snapshot = redis.call('HGET', KEYS[1], 'snapshot')
  tail = snapshot and covers and last and tail_after(covers, snapshot)
end
if not tail then return redis.error_reply('{DAMAGED} log') end
"""

_INDEX = f"""
local index, index_checksum = unpack(redis.call('HMGET', KEYS[3], 'index', 'checksum'))
if (index and redis.sha1hex(index)) ~= index_checksum then return redis.error_reply('{DAMAGED} history') end
index = index or ''
"""

HEADER = f"{_HEADER} return format and {{format, id, days, limit}}"

# Release 0.1.0 compares `store_id` in every script, so moving the id shuts out its running processes.
CREATE = f"""{_HEADER}
if is_old then
  {_TAIL}
  format, limit = '{FORMAT}', ARGV[5]
  redis.call('HSET', KEYS[1], 'format', format, 'id', id, 'history_limit', limit, 'checksum', sum())
  redis.call('HDEL', KEYS[1], 'store_id')
elseif not format then
  format, id, days, limit, covers, last = '{FORMAT}', ARGV[3], ARGV[4], ARGV[5], '0-0', '0-0'
  redis.call('HSET', KEYS[1], 'format', format, 'id', id, 'retention_days', days, 'history_limit', limit,
    'snapshot', '', 'covers', covers, 'last', last, 'checksum', sum())
end
return {{format, id, days, limit}}
"""

CONFIGURE = f"""{_WRITING}
if ARGV[2] ~= '' then days = ARGV[2] end
if ARGV[3] ~= '' then limit = ARGV[3] end
redis.call('HSET', KEYS[1], 'retention_days', days, 'history_limit', limit, 'checksum', sum())
"""

READ = f"{_READING} {_TAIL} return tail"

APPEND = f"""{_WRITING} {_TAIL}
last = redis.call('XADD', KEYS[2], '*', 'after', last, 'blob', ARGV[3])
redis.call('HSET', KEYS[1], 'last', last, 'checksum', sum())
tail[3] = last
return tail
"""

# The trim comes first, as a server at its memory limit lets a script go on once it has written.
COMPACT = f"""{_WRITING} {_INDEX}
local start, finish, kept, snapshot, chunk, rows, last_day, first_day = unpack(ARGV, 2)
if start ~= covers or #redis.call('XRANGE', KEYS[2], '(' .. start, finish, 'COUNT', 1) == 0 then return end
local newest = redis.call('XREVRANGE', KEYS[2], finish, '-', 'COUNT', math.max(kept, 1))
if newest[1][1] ~= finish then return end
redis.call('XTRIM', KEYS[2], 'MINID', newest[#newest][1])
if kept == '0' then redis.call('XDEL', KEYS[2], finish) end
covers = finish
redis.call('HSET', KEYS[1], 'snapshot', snapshot, 'covers', covers, 'checksum', sum())

if chunk ~= '' then
  redis.call('HSET', KEYS[3], finish, chunk)
  index = table.concat({{finish, rows, last_day}}, ',') .. ';' .. index
end
local later_rows, length = 0, 0
for count, day, stop in string.gmatch(index, ',(%d+),(%-?%d+);()') do
  if later_rows < tonumber(limit) and tonumber(day) >= tonumber(first_day) then length = stop - 1 end
  later_rows = later_rows + count
end
for position in string.gmatch(string.sub(index, length + 1), '([^,]+),[^;]+;') do
  redis.call('HDEL', KEYS[3], position)
end
index = string.sub(index, 1, length)
redis.call('HSET', KEYS[3], 'index', index, 'checksum', redis.sha1hex(index))
"""

HISTORY = f"{_READING} {_TAIL} {_INDEX} return {{tail, index}}"

CHUNK = f"""{_READING}
local chunk = redis.call('HGET', KEYS[3], ARGV[2])
if chunk then return chunk end
{_INDEX}
return string.find(index, ARGV[2] .. ',', 1, true) and redis.error_reply('{DAMAGED} history') or false
"""
