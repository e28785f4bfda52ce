"""The Lua scripts that make each call on a Valkey store atomic.

KEYS are the header (a hash) and the log (a stream); ARGV[1] is the store's id. Each entry of the log
names the one before it. So a reader can tell that it has missed something, whether the log was
trimmed or the server came back from a failover with an older one.
"""

GONE = "DRAFTPICK_GONE"
DAMAGED = "DRAFTPICK_DAMAGED"

_HEADER = """
local function header()
  return redis.call('HMGET', KEYS[1], 'format', 'store_id', 'retention_days')
end
local exists = redis.call('EXISTS', KEYS[1], KEYS[2]) > 0
"""

_SAME_STORE = f"""
local store_id, covers, last = unpack(redis.call('HMGET', KEYS[1], 'store_id', 'covers', 'last'))
if store_id ~= ARGV[1] then return redis.error_reply('{GONE} store') end
"""

_TAIL = f"""{_SAME_STORE}
local function tail_after(position, snapshot)
  local positions, blobs = {{}}, {{}}
  if position ~= last then
    for i, entry in ipairs(redis.call('XRANGE', KEYS[2], '(' .. position, '+')) do
      if entry[2][2] ~= position then return nil end
      position = entry[1]
      positions[i], blobs[i] = position, entry[2][4]
    end
  end
  return position == last and {{snapshot, last, positions, blobs}}
end
local tail = ARGV[2] ~= '' and tail_after(ARGV[2], false)
if not tail then
  local snapshot = redis.call('HGET', KEYS[1], 'snapshot')
  tail = snapshot and covers and last and tail_after(covers, snapshot)
end
if not tail then return redis.error_reply('{DAMAGED} log') end
"""

HEADER = f"{_HEADER} return exists and header()"

CREATE = f"""{_HEADER}
if not exists then
  redis.call('HSET', KEYS[1], 'format', ARGV[2], 'store_id', ARGV[3], 'retention_days', ARGV[4],
    'snapshot', '', 'covers', '0-0', 'last', '0-0')
end
return header()
"""

SET_RETENTION = f"{_SAME_STORE} redis.call('HSET', KEYS[1], 'retention_days', ARGV[2])"

READ = f"{_TAIL} return tail"

APPEND = f"""{_TAIL}
tail[2] = redis.call('XADD', KEYS[2], '*', 'after', last, 'blob', ARGV[3])
redis.call('HSET', KEYS[1], 'last', tail[2])
return tail
"""

# The trim comes first, as a server at its memory limit lets a script go on once it has written.
COMPACT = f"""{_SAME_STORE}
local function parts(position)
  local time, sequence = string.match(position, '(%d+)-(%d+)')
  return tonumber(time), tonumber(sequence)
end
local old_time, old_sequence = parts(covers)
local time, sequence = parts(ARGV[3])
if time < old_time or (time == old_time and sequence <= old_sequence) then return end
if #redis.call('XRANGE', KEYS[2], ARGV[3], ARGV[3]) == 0 then return end
time, sequence = parts(ARGV[4])
redis.call('XTRIM', KEYS[2], 'MINID', string.format('%.0f-%.0f', time, sequence + 1))
redis.call('HSET', KEYS[1], 'snapshot', ARGV[2], 'covers', ARGV[3])
"""

ALL = (HEADER, CREATE, SET_RETENTION, READ, APPEND, COMPACT)
