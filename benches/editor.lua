-- Times Neovim's client from an edit of a model of 1,000 lines to the error at that place.
-- Run it as docs/editors.md says, with `tcsp` on the PATH.

local lines = { "input channel ask : {0..9}", "output channel reply : {0..9}" }
for index = 1, 499 do
  table.insert(lines, ("State%d(n) = ask?x ->[0, %dms] reply!((x + n) %% 10) -> State%d(x)"):format(index, index, index % 499 + 1))
  table.insert(lines, ("  [] n > 3 & (ask.0 -> State%d(n - 1)) [>[1s] STOP"):format(index))
end
local path = vim.fn.tempname() .. ".tcsp"
vim.fn.writefile(lines, path)
vim.cmd.edit(path)
assert(vim.wait(10000, function()
  return #vim.lsp.get_clients({ bufnr = 0 }) > 0
end), "the server did not start")

---@param row integer
---@param text string
---@param is_faulty boolean
---@return number milliseconds
local function edit(row, text, is_faulty)
  local start = vim.uv.hrtime()
  vim.api.nvim_buf_set_lines(0, row, row + 1, true, { text })
  assert(vim.wait(10000, function()
    return (#vim.diagnostic.get(0, { lnum = row, severity = vim.diagnostic.severity.ERROR }) > 0) == is_faulty
  end, 1), "no answer to: " .. text)
  return (vim.uv.hrtime() - start) / 1e6
end

local times = {}
for row = 2, 998, 10 do
  local line = lines[row + 1]
  local faulty = line:gsub("%(x%)", row % 20 == 2 and "(x + true)" or "(y)")
  table.insert(times, edit(row, faulty, true))
  edit(row, line, false)
end
table.sort(times)
io.write(("%d edits: median %.1f ms, longest %.1f ms\n"):format(#times, times[#times / 2], times[#times]))
