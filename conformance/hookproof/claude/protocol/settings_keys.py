"""Settings whose wrong value makes Claude Code drop the whole file, hooks and all.

Each was measured. Claude Code forgives the keys that are not here, and any single permission rule.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta

from hookproof.claude.protocol.schema import Object, Schema


def _all(kind: Any, names: str) -> Schema:
    return dict.fromkeys(names.split(), kind)


_COUNT = Annotated[float, Meta(ge=1, multiple_of=1)]
_SHARE = Annotated[float, Meta(ge=0, le=1)]
_PROGRAM: Schema = {"type!": Literal["command"], "command!": str}

SETTINGS_KEYS: Schema = {
    **_all(
        bool,
        """agentPushNotifEnabled allowAllClaudeAiMcps alwaysThinkingEnabled autoCompactEnabled
        autoMemoryEnabled autoScrollEnabled awaySummaryEnabled axScreenReader disableAllHooks
        emojiCompletionEnabled fastMode forceRemoteSettingsRefresh includeCoAuthoredBy includeGitInstructions
        inputNeededNotifEnabled prefersReducedMotion promptSuggestionEnabled respectGitignore
        respondToBashCommands showClearContextOnPlanAccept showThinkingSummaries showTurnDuration
        spinnerTipsEnabled switchModelsOnFlag syntaxHighlightingDisabled terminalProgressBarEnabled
        terminalTitleFromRename verbose voiceEnabled wheelScrollAccelerationEnabled
        workflowKeywordTriggerEnabled wslInheritsWindowsSettings""",
    ),
    **_all(
        bool | None,
        """allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly channelsEnabled
        disableAgentView disableArtifact disableBundledSkills disableClaudeAiConnectors
        disableCommandPluginSources disableRemoteControl disableSideloadFlags disableSkillShellExecution
        disableWorkflows enableAllProjectMcpServers enableArtifact enableWorkflows enforceAvailableModels
        fastModePerSessionOptIn fileCheckpointingEnabled isolatePeerMachines remoteControlAtStartup
        skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight syncClaudeAiSkills
        useAutoModeDuringPlan""",
    ),
    **_all(
        str,
        """$schema advisorModel agent apiKeyHelper autoMemoryDirectory awsAuthRefresh awsCredentialExport
        claudeMd gcpAuthRefresh language minimumVersion model otelHeadersHelper outputStyle plansDirectory
        pluginTrustMessage prUrlTemplate processWrapper requiredMaximumVersion requiredMinimumVersion""",
    ),
    **_all(
        list[str],
        """allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements fallbackModel
        httpHookAllowedEnvVars pluginSuggestionMarketplaces""",
    ),
    **_all(list[str] | str, "disabledMcpjsonServers enabledMcpjsonServers forceLoginOrgUUID"),
    **_all(list[Object], "allowedChannelPlugins sshConfigs"),
    **_all(list[Object] | None, "blockedMarketplaces strictKnownMarketplaces"),
    **_all(Object, "autoMode env voice"),
    **_all(_COUNT, "cleanupPeriodDays skillListingMaxDescChars"),
    **_all(_SHARE, "feedbackSurveyRate skillListingBudgetFraction"),
    "attribution": bool | Object,
    "autoUpdatesChannel": Literal["latest", "stable", "rc"],
    "defaultShell": Literal["bash", "powershell"],
    "enabledPlugins": dict[str, bool | list[str]],
    "fileSuggestion": _PROGRAM,
    "modelOverrides": dict[str, str],
    "permissions": {
        **_all(list, "allow ask deny"),
        "additionalDirectories": list[str],
        "defaultMode": Literal[
            "acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"
        ],
        "disableBypassPermissionsMode": Literal["disable"],
    },
    "pluginConfigs": dict[str, Object],
    "sandbox": {
        **_all(bool, "allowUnsandboxedCommands autoAllowBashIfSandboxed enabled failIfUnavailable"),
        **_all(Object, "filesystem network"),
        "excludedCommands": list[str],
    },
    "skillOverrides": dict[str, str],
    "spinnerVerbs": {"mode!": Literal["append", "replace"], "verbs!": list[str]},
    "statusLine": {**_PROGRAM, "padding": float},
    "tui": Literal["default", "fullscreen"],
    "worktree": {**_all(list[str], "sparsePaths symlinkDirectories"), "baseRef": Literal["fresh", "head"]},
}
