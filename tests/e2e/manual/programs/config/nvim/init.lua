-- luacheck: globals vim
vim.api.nvim_create_autocmd("VimEnter", {command = "quit"})
