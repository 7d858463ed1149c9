// What Windows does its own way: locks, private folders and child processes.

package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"syscall"
	"unsafe"
)

// lockFile waits for an exclusive lock, which lasts until the file is closed.
func lockFile(file *os.File) error {
	const exclusive = 2
	var position syscall.Overlapped
	lock := syscall.NewLazyDLL("kernel32.dll").NewProc("LockFileEx")
	if ok, _, err := lock.Call(file.Fd(), exclusive, 0, 1, 0, uintptr(unsafe.Pointer(&position))); ok == 0 {
		return err
	}
	return nil
}

// restrictToOwner gives a folder an access list with this user alone, which the files made in it inherit.
func restrictToOwner(dir string) error {
	const revision, accessList = 1, 4
	me, err := user.Current()
	if err != nil {
		return err
	}
	path, err := syscall.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	rule, _ := syscall.UTF16PtrFromString("D:P(A;OICI;FA;;;" + me.Uid + ")")
	api := syscall.NewLazyDLL("advapi32.dll")
	var descriptor syscall.Handle
	if ok, _, err := api.NewProc("ConvertStringSecurityDescriptorToSecurityDescriptorW").
		Call(uintptr(unsafe.Pointer(rule)), revision, uintptr(unsafe.Pointer(&descriptor)), 0); ok == 0 {
		return err
	}
	defer func() { _, _ = syscall.LocalFree(descriptor) }()
	if ok, _, err := api.NewProc("SetFileSecurityW").
		Call(uintptr(unsafe.Pointer(path)), accessList, uintptr(descriptor)); ok == 0 {
		return err
	}
	return nil
}

// detachProcess keeps a child from the console and the signals of whoever starts it.
func detachProcess(cmd *exec.Cmd) {
	const noConsole = 8
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: noConsole | syscall.CREATE_NEW_PROCESS_GROUP}
}

// killProcess ends a detached child. Chrome's own children end with it.
func killProcess(process *os.Process) { _ = process.Kill() }

// processLives reports whether a process of this machine is running.
func processLives(pid int) bool {
	process, err := os.FindProcess(pid)
	if err == nil {
		_ = process.Release()
	}
	return err == nil
}

// passDevToolsPipe hands a detached Chrome the pipe ends that it reads from and writes to.
func passDevToolsPipe(cmd *exec.Cmd, reads, writes *os.File) error {
	for _, end := range []*os.File{reads, writes} {
		handle := syscall.Handle(end.Fd())
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, 1); err != nil {
			return err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, handle)
	}
	cmd.Args = append(cmd.Args, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", reads.Fd(), writes.Fd()))
	return nil
}
