# Runs $__ld_before and then $__ld_command, and ends with an exit code as bash would.
# An episode's command has a pipe, whose handle is in LONGDESK_STATE. Any other is a check.

$__ld_pipe, $env:LONGDESK_STATE = $env:LONGDESK_STATE, $null
$ProgressPreference = 'SilentlyContinue'
$OutputEncoding = [Text.UTF8Encoding]::new($false)
[Console]::OutputEncoding = $OutputEncoding
if ($PSVersionTable.PSVersion.Major -lt 6) {
    # There `>` would write UTF-16, and the other cmdlets the system's old code page.
    $PSDefaultParameterValues['*:Encoding'] = 'utf8'
} else {
    $PSStyle.OutputRendering = 'PlainText'
}

function __ld_send([string]$text) {
    $bytes = [Text.Encoding]::UTF8.GetBytes($text)
    [IO.Pipes.AnonymousPipeClientStream]::new('Out', $__ld_pipe).Write($bytes, 0, $bytes.Length)
}

# The directory and a script that restores the environment, each closed by a NUL.
function __ld_save {
    $now = [Environment]::GetEnvironmentVariables()
    $lines = foreach ($name in $now.Keys) {
        $pair = foreach ($text in $name, $now[$name]) {
            [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($text)
        }
        "[Environment]::SetEnvironmentVariable('$($pair -join "', '")')"
    }
    $folder = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
    __ld_send "$($folder.Replace('\', '/'))`0$($lines -join "`n")`0"
}

function __ld_forget_variables {
    foreach ($name in [Environment]::GetEnvironmentVariables().Keys) {
        [Environment]::SetEnvironmentVariable($name, [NullString]::Value)
    }
}

function __ld_enter([string]$folder) {
    try {
        Set-Location -LiteralPath $folder -ErrorAction Stop
        [Environment]::CurrentDirectory = $PWD.ProviderPath
    } catch {
        __ld_send 'no directory'
        exit 1
    }
}

. ([ScriptBlock]::Create($__ld_before))
$__ld_ok, $__ld_last, $LASTEXITCODE = $true, $null, 0
try {
    $null = [ScriptBlock]::Create($__ld_command)  # So that a syntax error quotes only the command.
    $__ld_block = [ScriptBlock]::Create($__ld_command + "`n`n" + '$__ld_ok = $?')
    if ($__ld_pipe) {
        . $__ld_block | Out-Default
    } else {
        # Test-Path says False and Select-String says nothing, and both call that a success.
        $ErrorActionPreference = 'Stop'
        . $__ld_block | ForEach-Object { ($__ld_last = $_) } | Out-Default
        if ($__ld_last -is [bool]) { $__ld_ok = $__ld_ok -and $__ld_last }
        if ($null -eq $__ld_last -and $__ld_command -match '\b(Select-String|sls)\b[^;}\n]*\s*$') {
            $__ld_ok = $false
        }
    }
} catch {
    $__ld_ok, $__ld_error = $false, $_
    if ($_.Exception.InnerException -is [Management.Automation.ParseException]) {
        $__ld_error = $_.Exception.InnerException.Message
    }
    [Console]::Error.WriteLine("$__ld_error")
} finally {
    if ($__ld_pipe) { __ld_save }
}
if ($__ld_ok) { exit 0 } elseif ($global:LASTEXITCODE) { exit $global:LASTEXITCODE } else { exit 1 }
