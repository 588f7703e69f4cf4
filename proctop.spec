# Build with: rpmbuild -tb proctop-VERSION.tar.gz
%{!?_unitdir:%global _unitdir %{_prefix}/lib/systemd/system}

Name:           proctop
Version:        0.2.0
Release:        1%{?dist}
Summary:        Process and performance monitor for terminals
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconfig
BuildRequires:  ncurses-devel libzstd-devel elfutils-libelf-devel elfutils-devel libpfm-devel
BuildRequires:  systemd-rpm-macros
# Loaded at run time: for event names, and to demangle C++ names.
Recommends:     libpfm libstdc++
Suggests:       openssh-clients

%description
A top that also shows what memory is really used (PSS), who does the disk and
network I/O, what a process waits for, perf counters, GPUs and batch jobs. It
records and replays, profiles programs, and watches several nodes at once.

%prep
%setup -q

%build
%configure --with-libelf --with-libdw --with-libpfm
%make_build

%install
%make_install systemdunitdir=%{_unitdir}
rm doc/files.am doc/proctop.1

%preun
%{?systemd_preun:%systemd_preun proctop.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart proctop.service}

%files
%license LICENSE
%doc NEWS.md README.md doc
%{_bindir}/proctop
%{_mandir}/man1/proctop.1*
%{_unitdir}/proctop.service
%{_datadir}/proctop/
%{_datadir}/bash-completion/completions/proctop.bash
%{_datadir}/zsh/site-functions/_proctop

%changelog
* Wed Dec 30 2026 The proctop maintainers <maintainers@proctop.invalid> - 0.2.0-1
- See NEWS.md.
