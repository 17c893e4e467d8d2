-- One exchange with a fleet's ledger. docs/fleet.md gives the format; wire.rs names the numbers.
local FORMAT, KEY, ID = '1', KEYS[1], ARGV[1]
local LIFE, SWEEP, KEY_LIFE, BACKDATE = 3000, 1000, 10000, 1000
local FLEET, MEMBER = '<dddddddddddddd', '<ddddddd'

local numbers = {}
for index, text in ipairs(ARGV) do numbers[index] = tonumber(text) end
local id, serial, terms, want, hungry, claim, paid, booked, burst, horizon,
  based_on, new_first, new_second, hold = unpack(numbers)
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000

local function seal(layout, ...)
  local bytes = struct.pack(layout, ...)
  return bytes .. redis.sha1hex(bytes):sub(1, 8)
end

local function unseal(layout, sealed)
  local bytes = sealed and sealed:sub(1, -9)
  if bytes and #bytes == 8 * (#layout - 1) and redis.sha1hex(bytes):sub(1, 8) == sealed:sub(-8) then
    return struct.unpack(layout, bytes)
  end
end

local function reply(...)
  local texts = {...}
  for index, number in ipairs(texts) do texts[index] = string.format('%.17g', number) end
  return texts
end

local fields = redis.pcall('HMGET', KEY, 'format', 'fleet', ID)
local format = not fields.err and fields[1]
-- Every format has this block, so that two of them can divide a quota.
if format and format ~= FORMAT and format:find('^[1-9]%d?$') and redis.call('PTTL', KEY) > 0 then
  redis.call('HSET', KEY, '~' .. ID, string.format('%.0f', now + LIFE))
  return reply(redis.call('HLEN', KEY))
end

local swept, members, guests, wants, hungers, shares, least, most, due,
  version, first, second, held, writer = unseal(FLEET, format == FORMAT and fields[2])
local expiry, last_serial, old_terms, old_want, old_hungry, share, start = unseal(MEMBER, fields[3])
-- Junk, or a clock that went back.
if not swept or swept > now + SWEEP then
  redis.call('DEL', KEY)
  swept, due, version, first, second, held, writer, expiry = 0, 0, 0, 0, 0, 0, 0, nil
end

-- The totals are kept as members report, and counted anew once a second, without the dead.
if now >= swept + SWEEP or (fields[3] and not expiry) then
  swept, members, guests, wants, hungers, shares, least, most = now, 0, 0, 0, 0, 0, terms, terms
  local all = redis.call('HGETALL', KEY)
  for index = 1, #all, 2 do
    local field, value = all[index], all[index + 1]
    local ends, _, its_terms, its_want, its_hungry, its_share = unseal(MEMBER, value)
    local guest_ends = field:sub(1, 1) == '~' and tonumber(value)
    if ends and (ends > now or field == ID) then
      members, wants, hungers = members + 1, wants + its_want, hungers + its_hungry
      shares, least, most = shares + its_share, math.min(least, its_terms), math.max(most, its_terms)
    elseif guest_ends and guest_ends > now and guest_ends <= now + LIFE + 1 then
      guests = guests + 1
    elseif field ~= 'format' and field ~= 'fleet' then
      redis.call('HDEL', KEY, field)
    end
  end
end

if expiry then
  members, wants, hungers, shares = members - 1, wants - old_want, hungers - old_hungry, shares - share
end
if expiry and serial <= last_serial then
  -- The client sent it again.
  serial, terms, want, hungry = last_serial, old_terms, old_want, old_hungry
else
  share = math.max(0, math.min(claim, 1 - shares))
  if paid > 0 then due = math.max(due, now - burst - BACKDATE) + paid end
  start = math.max(due, now - burst)
  if booked > 0 and start - now <= horizon then due = start + booked end
  start = start - now
  if based_on == version then
    version, first, second, held, writer = version + 1, new_first, new_second, now + hold, id
  end
end
least, most = math.min(least, terms), math.max(most, terms)

redis.call('HSET', KEY, 'format', FORMAT,
  ID, seal(MEMBER, now + LIFE, serial, terms, want, hungry, share, start),
  'fleet', seal(FLEET, swept, members + 1, guests, wants + want, hungers + hungry, shares + share,
    least, most, due, version, first, second, held, writer))
redis.call('PEXPIRE', KEY, string.format('%.0f', math.max(due, held, now) - now + KEY_LIFE))
return reply(members + 1, guests, expiry and 1 or 0, wants, hungers, share, least, most, start,
  version, first, second, math.max(0, held - now), writer == id and 1 or 0)
