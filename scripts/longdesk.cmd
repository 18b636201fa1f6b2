@echo off
rem Runs longdesk from this checkout on Windows, first installing whatever is missing.
setlocal
rem A python.exe in the current folder is not the user's Python.
set NoDefaultCurrentDirectoryInExePath=1
rem Each is tried, since a new Windows has a python.exe that only opens the Store.
set "found="
py -3 -c "import sys" >nul 2>&1
if %errorlevel% equ 0 set "found=py -3"
if defined found goto install
python -c "import sys" >nul 2>&1
if %errorlevel% equ 0 set "found=python"
if defined found goto install
uv --version >nul 2>&1
if %errorlevel% equ 0 set "found=uv run --no-project --directory \ --python 3.12"
if defined found goto install
echo longdesk needs Python. Run `winget install Python.Python.3.12`, then try again. 1>&2
exit /b 1

:install
%found% "%~dp0bootstrap.py" user
if %errorlevel% neq 0 exit /b 1
"%~dp0..\.venv\Scripts\longdesk.exe" %*
exit /b %errorlevel%
